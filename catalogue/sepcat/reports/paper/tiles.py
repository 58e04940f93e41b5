"""The Tiles state: Table 1, and its critical point by the iterative method of Appendix E."""

from dataclasses import replace

import numpy as np

from sepcat.api.functions import critical_point
from sepcat.reports.paper import published
from sepcat.reports.paper.findings import Finding, Outcome, curves, over_seeds
from sepcat.reports.paper.lab import Alphas, Lab, Need, Verdicts
from sepcat.reports.paper.scale import Scale
from sepcat.reports.plots.curves import Series, series_plot
from sepcat.verdicts import CriticalMethod


def table_1_needs(scale: Scale) -> list[Need]:
    return [Alphas(draw, points) for draw in scale.tiles_draws() for points in draw.sizes]


def table_1(lab: Lab, scale: Scale) -> Outcome:
    findings = []
    for m in scale.tiles.points:
        alphas = [lab.catalogue.query(draw.dataset, hull=draw.version(m))[0]["alpha"] for draw in scale.tiles_draws()]
        findings.append(over_seeds("alpha of Tiles", alphas, m=m, paper=published.TABLE_1.get(m)))
    title = "Table 1: Tiles against hulls of random points"
    picture = series_plot(curves("alpha", findings), x_label="hull points m", y_label="alpha", log_x=True, title=title)
    return Outcome({"table-1": findings}, {"table-1": picture})


def critical_point_needs(scale: Scale) -> list[Need]:
    return [Verdicts(scale.tiles_draws()[0], critical=True)]


def tiles_critical_point(lab: Lab, scale: Scale) -> Outcome:
    """Appendix E's hull is private to one state and takes a second, so it runs here and not in a job."""
    draw = scale.tiles_draws()[0]
    (state,), (rho,) = lab.catalogue.query(draw.dataset), lab.catalogue.matrices(draw.dataset)
    runs = [
        critical_point(rho, draw.dims, exact=True, method=CriticalMethod.ITERATIVE, seed=seed)
        for seed in range(1, scale.iterations + 1)
    ]
    passed = [next((each.number for each in run.history if each.alpha > published.TILES_LOWER), None) for run in runs]
    lower = over_seeds("Appendix E's lower bound", [run.lower for run in runs])
    findings = [
        replace(lower, paper=published.TILES_LOWER, agrees=None not in passed, note="agrees if every seed passes it"),
        over_seeds(f"rounds to pass {published.TILES_LOWER}", passed, note="of the seeds that pass it"),
    ]
    for end, paper in (("lower", published.TILES_LOWER), ("upper", published.TILES_UPPER)):
        bound = state[f"critical_{end}"]  # A table rounds it, which may undo the proof, so the note has every digit.
        findings.append(Finding(f"proved {end} bound", paper=paper, ours=bound, note=f"in full, {bound!r}"))
    rounds = [{"seed": seed, **each._asdict()} for seed, run in enumerate(runs, 1) for each in run.history]

    shared = min(len(run.history) for run in runs)
    gaps = state["critical_upper"] - np.array([[each.alpha for each in run.history[:shared]] for run in runs])
    picture = series_plot(
        [Series("median over seeds", np.arange(1, shared + 1), np.median(gaps, 0), gaps.min(0), gaps.max(0))],
        x_label="round",
        y_label="proved upper bound minus alpha",
        log_y=True,
        levels={f"the paper's {published.TILES_LOWER}": state["critical_upper"] - published.TILES_LOWER},
        title="Appendix E on Tiles",
    )
    return Outcome({"tiles": findings}, {"tiles": picture}, {"tiles-rounds": rounds})
