"""Figure S4: the k-extendible sets of two qubits, projected on two operators. It needs no stored state."""

import numpy as np

from sepcat.extendible.sets import extendible_projection, separable_projection
from sepcat.reports.paper.findings import Finding, Outcome
from sepcat.reports.paper.lab import Lab
from sepcat.reports.paper.scale import QUBITS, Scale
from sepcat.reports.plots.geometry import projection_plot

_X, _Y, _Z = np.array([[0, 1], [1, 0]]), np.array([[0, -1j], [1j, 0]]), np.diag([1, -1])
H_1 = np.kron(np.diag([1, 0]), _Z) / np.sqrt(2)
H_2 = (np.kron(_Y, _X) - np.kron(_X, _Y)) / 2

_PAPERS_COPIES = range(2, 13)
_FURTHER_COPIES = (100, 1_000)
# The CSV has every k. Past these the outlines would run together.
_DRAWN = (2, 3, 4, 6, 12, 100)


def figure_s4(_: Lab, scale: Scale) -> Outcome:
    extendible = {
        k: extendible_projection(H_1, H_2, QUBITS, k, scale.directions) for k in (*_PAPERS_COPIES, *_FURTHER_COPIES)
    }
    separable = {"separable": separable_projection(H_1, H_2, QUBITS, scale.directions)}
    outlines = {f"k = {k}": outline for k, outline in extendible.items()} | separable
    findings = [Finding(f"largest tr(rho H2), {name}", ours=float(each[:, 1].max())) for name, each in outlines.items()]
    points = [{"set": name, "h1": x, "h2": y} for name, outline in outlines.items() for x, y in outline.tolist()]
    picture = projection_plot(
        {f"k = {k}" + (" (the paper's last)" if k == _PAPERS_COPIES[-1] else ""): extendible[k] for k in _DRAWN}
        | separable,
        x_label="tr(rho H1)",
        y_label="tr(rho H2)",
        title="Figure S4: k-extendible two-qubit states",
    )
    return Outcome({"figure-s4": findings}, {"figure-s4": picture}, {"figure-s4-outlines": points})
