"""Tables S2, S3 and S4: held-out errors of the hull alone (CHA) and of the learners."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sepcat.learning.learners import Learner
from sepcat.reports.paper import published
from sepcat.reports.paper.charts import bars, errors_by_size
from sepcat.reports.paper.findings import Finding, Outcome, over_seeds, per_cent
from sepcat.reports.paper.lab import Lab, Need, Training
from sepcat.reports.paper.scale import Scale

Curves = dict[str, list[Finding]]

BY_CONSTRUCTION = "zero by construction: this hull gives the labels"
_OTHER_LABELS = "the paper's figure is for hull labels"


def qubit_trainings(scale: Scale) -> list[Training]:
    return [Training(draw, points, Learner.BCHA) for draw in scale.qubit_draws() for points in draw.sizes]


def hull_label_trainings(scale: Scale, learner: Learner = Learner.BCHA) -> list[Training]:
    """The largest hull gives the labels, so there is nothing to learn at its size."""
    return [Training(draw, m, learner, hull_labels=True) for draw in scale.qutrit_draws() for m in draw.sizes[:-1]]


def qubit_errors(lab: Lab, scale: Scale) -> Curves:
    trainings = qubit_trainings(scale)
    return {
        "CHA": _errors(lab, "CHA error", trainings, "cha_error", published.TABLE_S2_CHA),
        "BCHA": _errors(lab, "BCHA error", trainings, "test_error", published.TABLE_S2_BCHA),
    }


def hull_label_errors(lab: Lab, scale: Scale, *, with_invariant: bool = False) -> Curves:
    trainings = hull_label_trainings(scale)
    found = {
        "CHA": _errors(lab, "CHA error", trainings, "cha_error", published.TABLE_S4_CHA),
        "BCHA": _errors(lab, "BCHA error", trainings, "test_error", published.TABLE_S4_BCHA),
    }
    if with_invariant:
        trainings = hull_label_trainings(scale, Learner.INVARIANT)
        found["invariant"] = _errors(lab, "invariant error", trainings, "test_error", {})
    for label, findings in found.items():
        paper = None if label == "invariant" else 0.0
        findings.append(Finding(findings[0].quantity, scale.qutrits.points[-1], paper, note=BY_CONSTRUCTION))
    return found


def table_s2(lab: Lab, scale: Scale) -> Outcome:
    found = qubit_errors(lab, scale)
    return Outcome({"table-s2": _flat(found)}, {"table-s2": errors_by_size(found, "Table S2: two qubits")})


def table_s3_needs(scale: Scale, learners: Sequence[Learner] = tuple(published.TABLE_S3)) -> list[Training]:
    """These learners ignore alpha, but a model is stored with a hull version, so each takes the smallest."""
    return [Training(draw, draw.sizes[0], learner) for learner in learners for draw in scale.qubit_draws()]


def table_s3(lab: Lab, scale: Scale) -> Outcome:
    found = {}
    for learner, paper in published.TABLE_S3.items():
        errors = [per_cent(lab.model(training)["test_error"]) for training in table_s3_needs(scale, [learner])]
        found[learner.value] = over_seeds(f"{learner} error (%)", errors, paper=paper)
    picture = bars(found, "test error (%)", "Table S3: two qubits, without alpha")
    return Outcome({"table-s3": list(found.values())}, {"table-s3": picture})


def table_s4_needs(scale: Scale) -> list[Need]:
    makers = (hull_label_trainings, _proved_label_trainings)
    return [need for make in makers for learner in (Learner.BCHA, Learner.INVARIANT) for need in make(scale, learner)]


def table_s4(lab: Lab, scale: Scale) -> Outcome:
    by_hull = hull_label_errors(lab, scale, with_invariant=True)
    bcha, invariant = (_proved_label_trainings(scale, learner) for learner in (Learner.BCHA, Learner.INVARIANT))
    balanced = {
        "CHA": _errors(lab, "CHA balanced error", bcha, "cha_balanced_error", {}),
        "class-balanced BCHA": _errors(lab, "BCHA balanced error", bcha, "test_balanced_error", {}),
        "invariant": _errors(lab, "invariant balanced error", invariant, "test_balanced_error", {}),
    }
    plain = [
        *_errors(lab, "CHA error", bcha, "cha_error", published.TABLE_S4_CHA),
        *_errors(lab, "BCHA error", bcha, "test_error", published.TABLE_S4_BCHA),
        *_errors(lab, "invariant error", invariant, "test_error", {}),
        *_errors(lab, "majority-class error", bcha, "majority_error", {}),
    ]
    plain = [each if each.paper is None else replace(each, agrees=None, note=_OTHER_LABELS) for each in plain]
    # Bound entanglement is rare, so the balanced errors rest on few states.
    firsts = [training for training in bcha if training.points == scale.qutrits.points[0]]
    plain.append(over_seeds("entangled held-out states", [lab.model(each)["test_entangled"] for each in firsts]))
    title = "Table S4: two-qutrit PPT states, with"
    pictures = {
        "table-s4": errors_by_size(by_hull, f"{title} the paper's hull labels"),
        "table-s4-proved": errors_by_size(balanced, f"{title} proved labels", y_label="balanced test error (%)"),
    }
    return Outcome({"table-s4": _flat(by_hull), "table-s4-proved": _flat(balanced) + plain}, pictures)


def _proved_label_trainings(scale: Scale, learner: Learner) -> list[Training]:
    return [Training(draw, points, learner, balance=True) for draw in scale.qutrit_draws() for points in draw.sizes]


def _errors(
    lab: Lab,
    quantity: str,
    trainings: Sequence[Training],
    metric: str,
    paper: Mapping[int, float],
) -> list[Finding]:
    """One finding for each hull size."""
    by_size: dict[int, list[float | None]] = {}
    for training in trainings:
        by_size.setdefault(training.points, []).append(per_cent(lab.model(training)[metric]))
    return [over_seeds(f"{quantity} (%)", errors, m=m, paper=paper.get(m)) for m, errors in by_size.items()]


def _flat(found: Curves) -> list[Finding]:
    return [finding for findings in found.values() for finding in findings]
