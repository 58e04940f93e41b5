"""What refining a 10,000-point 3x3 hull does for the states it is refined around, and for held-out states."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Row, main, milliseconds
from sepcat.arrays import ComplexArray
from sepcat.hulls.boundary import allot_points
from sepcat.hulls.hull import Hull, warm_up
from sepcat.hulls.iterative import iterate_critical_point
from sepcat.hulls.refinement import propose_points
from sepcat.hulls.solutions import Solutions
from sepcat.proofs.classify import classify_states
from sepcat.states.algebra import with_white_noise
from sepcat.states.dims import Dims
from sepcat.states.families import family_state
from sepcat.states.sampling import random_states
from sepcat.verdicts import Verdict

DIMS = Dims(3, 3)
FIRST_POINTS, MOST_POINTS, ROUNDS = 10_000, 30_000, 3


def noisy_horodecki(count: int, seed: int) -> ComplexArray:
    """Horodecki's 3x3 family with white noise, on both sides of its critical point near 0.94."""
    rng = np.random.default_rng(seed)
    states = np.array([family_state("horodecki-3x3", a=a) for a in rng.uniform(0.1, 0.9, count)])
    return with_white_noise(states, rng.uniform(0.8, 0.96, count))


def versions(rhos: ComplexArray, entangled: np.ndarray) -> Iterator[tuple[Hull, Solutions]]:
    """The first hull and each round's, with the solutions of the states that it is refined around."""
    hull = Hull.random(DIMS, FIRST_POINTS, seed=1)
    solutions = hull.solve(rhos)
    yield hull, solutions
    for number in range(ROUNDS):
        allowances = allot_points(solutions.alpha, entangled, MOST_POINTS - len(hull))
        proposal = propose_points(hull, rhos, solutions, allowances, [[number, state] for state in range(len(rhos))])
        hull = hull.extended(proposal.kets_a, proposal.kets_b)
        solutions = hull.solve(rhos, solutions)
        yield hull, solutions


def verdicts(rhos: ComplexArray) -> np.ndarray:
    return np.array([result.verdict for result in classify_states(rhos, DIMS)])


def refinement_rows(name: str, training: ComplexArray, held_out: dict[str, ComplexArray]) -> list[Row]:
    """Shares are of the states proved separable. A random hull of the final size is the baseline."""
    known = verdicts(training)
    separable = known == Verdict.SEPARABLE

    def row(label: str, hull: Hull, solutions: Solutions) -> Row:
        shares = {f"held-out {kind} inside %": 100 * hull.solve(rhos).inside.mean() for kind, rhos in held_out.items()}
        own = 100 * solutions.inside[separable].mean()
        return {"refined around": name, "hull": label, "points": len(hull), "own inside %": own, **shares}

    rows = [row(f"round {number}", *pair) for number, pair in enumerate(versions(training, known == Verdict.ENTANGLED))]
    baseline = Hull.random(DIMS, rows[-1]["points"], seed=1)
    return [*rows, row("random", baseline, baseline.solve(training))]


def iterative_row() -> Row:
    tiles, found = family_state("tiles"), []
    ours = milliseconds(lambda: found.append(iterate_critical_point(tiles, DIMS)))
    passed = next((entry.number for entry in found[0].history if entry.alpha > 0.8648), "never")
    return {
        "job": "Appendix E on Tiles",
        "ours_ms": ours,
        "alpha": f"{found[0].alpha:.7f}",
        "passes 0.8648 in round": passed,
    }


def run(quick: bool) -> list[Row]:
    warm_up()
    count = 100 if quick else 500
    candidates = {"random": random_states(DIMS, count, 3, ppt=True), "family": noisy_horodecki(count // 2, 4)}
    held_out = {kind: rhos[verdicts(rhos) == Verdict.SEPARABLE] for kind, rhos in candidates.items()}
    return [
        *refinement_rows(f"{count} random PPT", random_states(DIMS, count, 2, ppt=True), held_out),
        *refinement_rows(f"{count // 2} noisy Horodecki", noisy_horodecki(count // 2, 5), held_out),
        iterative_row(),
    ]


if __name__ == "__main__":
    main(run)
