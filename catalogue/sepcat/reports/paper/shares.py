"""How common each kind of state is: the paper's PPT fractions, and bound entanglement by proof."""

from functools import partial

from sepcat.learning.learners import Learner
from sepcat.reports import pictures
from sepcat.reports.paper import published
from sepcat.reports.paper.charts import bars
from sepcat.reports.paper.findings import Outcome, balanced_error, over_seeds, share
from sepcat.reports.paper.lab import Alphas, Lab, Need, States, Training, Verdicts
from sepcat.reports.paper.scale import Scale
from sepcat.verdicts import Verdict

_INSIDE = (1.0, None)
_CLASSES = (Verdict.ENTANGLED, Verdict.SEPARABLE)


def ppt_fractions_needs(scale: Scale) -> list[Need]:
    qutrits = [need for draw in scale.qutrit_draws() for need in (Verdicts(draw), Alphas(draw, draw.sizes[-1]))]
    return [*map(States, scale.qubit_draws()), *qutrits]


def ppt_fractions(lab: Lab, scale: Scale) -> Outcome:
    count, draws, m = lab.catalogue.count, scale.qutrit_draws(), scale.qutrits.points[-1]
    qubits = [100 * count(draw.dataset, ppt=True) / draw.states for draw in scale.qubit_draws()]
    qutrits = [100 * draw.states / lab.candidates_drawn(draw) for draw in draws]
    inside = [100 * count(draw.dataset, hull=draw.version(m), alpha=_INSIDE) / draw.states for draw in draws]
    proved = [100 * count(draw.dataset, verdict=Verdict.SEPARABLE) / draw.states for draw in draws]
    found = {
        "2x2: PPT": over_seeds("2x2 states that are PPT (%)", qubits, paper=published.PPT_QUBITS),
        "3x3: PPT": over_seeds("3x3 states that are PPT (%)", qutrits, paper=published.PPT_QUTRITS),
        "3x3 PPT: in the hull": over_seeds(
            "3x3 PPT states inside the hull (%)", inside, m=m, paper=published.INSIDE_QUTRITS
        ),
        "3x3 PPT: proved separable": over_seeds("3x3 PPT states proved separable (%)", proved),
    }
    picture = bars(found, "share of states (%)", "Random states from the paper's measure")
    return Outcome({"ppt-fractions": list(found.values())}, {"ppt-fractions": picture})


def bound_entanglement_needs(scale: Scale) -> list[Training]:
    draw = scale.bound_draw()
    return [Training(draw, draw.sizes[0], learner, balance=True) for learner in (Learner.BCHA, Learner.INVARIANT)]


def bound_entanglement(lab: Lab, scale: Scale) -> Outcome:
    """No model screens these states, so the shares are those of the measure itself."""
    draw = scale.bound_draw()
    m, hull = draw.sizes[0], draw.version(draw.sizes[0])
    verdicts = lab.catalogue.count_by("verdict", draw.dataset)
    shares = [
        share(f"3x3 PPT states {words} (%)", verdicts.get(verdict, 0), draw.states)
        for verdict, words in (
            (Verdict.SEPARABLE, "proved separable"),
            (Verdict.ENTANGLED, "proved entangled"),
            (Verdict.UNDECIDED, "undecided"),
        )
    ]

    held_out = partial(lab.catalogue.count, draw.dataset, side="test")
    entangled, separable = (held_out(verdict=verdict) for verdict in _CLASSES)
    inside = [held_out(verdict=verdict, hull=hull, alpha=_INSIDE) for verdict in _CLASSES]
    wrong = {"CHA": (inside[0], separable - inside[1])}
    for label, training in zip(("class-balanced BCHA", "invariant"), bound_entanglement_needs(scale), strict=True):
        mistaken = partial(held_out, model=lab.model(training)["model_id"], disagree=True)
        wrong[label] = (mistaken(verdict=Verdict.ENTANGLED), mistaken(verdict=Verdict.SEPARABLE))
    errors = {
        label: balanced_error(f"{label} balanced error (%)", m, counts, (entangled, separable))
        for label, counts in wrong.items()
    }

    title = f"{draw.states:,} two-qutrit PPT states with proved labels, m = {m:,}"
    drawn = {
        "bound-entanglement": bars(errors, "balanced test error (%)", title),
        "bound-entanglement-alphas": pictures.alphas(lab.catalogue, draw.dataset, hull, title=title),
    }
    return Outcome({"bound-entanglement": [*shares, *errors.values()]}, drawn)
