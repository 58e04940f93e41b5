"""Figure 3: BCHA's guesses (a, b), its error beside CHA's (c, d), and the time that each takes at equal error."""

import time
from collections.abc import Callable, Sequence

import numpy as np

from sepcat.arrays import ComplexArray
from sepcat.hulls.hull import Hull
from sepcat.learning.model import Model
from sepcat.reports import pictures
from sepcat.reports.paper import tables
from sepcat.reports.paper.charts import errors_by_size
from sepcat.reports.paper.findings import Finding, Outcome
from sepcat.reports.paper.lab import Lab, Need, Training
from sepcat.reports.paper.scale import Scale
from sepcat.threads import one_blas_thread

Classifier = Callable[[ComplexArray], object]

_REPEATS = 3
# BCHA is timed at this many of the smallest hulls, where it gains most.
_SIZES_TIMED = 2


def figure_3_needs(scale: Scale) -> list[Need]:
    return [*tables.qubit_trainings(scale), *tables.hull_label_trainings(scale)]


def figure_3(lab: Lab, scale: Scale) -> Outcome:
    qubits, qutrits = tables.qubit_errors(lab, scale), tables.hull_label_errors(lab, scale)
    on_qubits, on_qutrits = tables.qubit_trainings(scale), tables.hull_label_trainings(scale)
    drawn = {
        "figure-3c": errors_by_size(qubits, "Figure 3(c): two qubits"),
        "figure-3d": errors_by_size(qutrits, "Figure 3(d): two-qutrit PPT states, hull labels"),
    }
    # The paper shows m = 1,000 and m = 20,000, which are the first and the second of their tables.
    for panel, training in (("a", on_qubits[0]), ("b", on_qutrits[1])):
        title = f"Figure 3({panel}): BCHA on {training.draw.dims} states, m = {training.points:,}"
        drawn[f"figure-3{panel}"] = pictures.scatter(lab.catalogue, lab.model(training)["model_id"], title=title)
    timings = [
        *_time_at_equal_error(lab, on_qubits, qubits, scale.qubits.timed_states),
        *_time_at_equal_error(lab, on_qutrits, qutrits, scale.qutrits.timed_states),
    ]
    data = {
        f"figure-3{panel}": [finding.row() for findings in found.values() for finding in findings]
        for panel, found in (("c", qubits), ("d", qutrits))
    }
    return Outcome({"figure-3-timing": timings}, drawn, data)


def size_for_error(cha: Sequence[Finding], error: float) -> int | None:
    """The hull size at which CHA's error first falls to `error`, linear in log m between the measured sizes."""
    measured = [(each.m, each.ours) for each in cha if each.m is not None and each.ours is not None]
    for index, (size, reached) in enumerate(measured):
        if reached <= error:
            smaller, before = measured[max(index - 1, 0)]
            return size if index == 0 else round(smaller * (size / smaller) ** ((before - error) / (before - reached)))
    return None


def _time_at_equal_error(lab: Lab, trainings: Sequence[Training], found: tables.Curves, count: int) -> list[Finding]:
    """Each method classifies the same held-out states from scratch. Hulls and models are ready beforehand."""
    draw = trainings[0].draw
    rhos = lab.catalogue.matrices(draw.dataset, side="test", limit=count)
    largest = lab.catalogue.hull(draw.version(draw.sizes[-1]))
    findings = []
    for training, bcha in zip(trainings[:_SIZES_TIMED], found["BCHA"], strict=False):
        gain = f"{draw.dims} CHA time over BCHA time"
        size = None if bcha.ours is None else size_for_error(found["CHA"], bcha.ours)
        if size is None:
            findings.append(Finding(gain, training.points, note="CHA reaches BCHA's error at no size measured"))
            continue
        model = lab.catalogue.predictor(lab.model(training)["model_id"]).model
        small, large = (largest.subset(np.arange(points)) for points in (training.points, size))
        bcha_ms, cha_ms = _milliseconds(_classifiers(model, small, large), rhos)
        note = f"at an error of {bcha.ours:.2f}%"
        findings += [
            Finding(f"{draw.dims} BCHA time (ms a state)", training.points, ours=bcha_ms, note=note),
            Finding(f"{draw.dims} CHA time (ms a state)", size, ours=cha_ms, note=note),
            Finding(gain, training.points, ours=cha_ms / bcha_ms, note=note),
        ]
    return findings


def _classifiers(model: Model, small: Hull, large: Hull) -> list[Classifier]:
    return [lambda rhos: model.predict(rhos, small.solve(rhos).alpha), large.solve]


def _milliseconds(classifiers: Sequence[Classifier], rhos: ComplexArray) -> list[float]:
    """A state, on one core: the best of a few turns each. The first turn also builds the hull's tables."""
    seconds = np.empty((_REPEATS, len(classifiers)))
    with one_blas_thread():
        for turn, index in np.ndindex(seconds.shape):
            started = time.perf_counter()
            classifiers[index](rhos)
            seconds[turn, index] = time.perf_counter() - started
    return (1000 * seconds.min(axis=0) / len(rhos)).tolist()
