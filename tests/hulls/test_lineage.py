"""Solving again on a child version, from what was stored for an ancestor."""

from dataclasses import replace

import numpy as np
import pytest

from sepcat.errors import InputError
from sepcat.hulls import solver
from sepcat.hulls.coordinates import state_coordinates
from sepcat.hulls.hull import Hull
from sepcat.hulls.solutions import Solutions
from sepcat.states.algebra import product_kets, projector
from sepcat.states.dims import Dims
from sepcat.states.sampling import random_states

QUBITS = Dims(2, 2)
RHOS = random_states(QUBITS, 200, 1)


def stored(solutions, dims):
    return Solutions.from_facets(solutions.alpha.tolist(), solutions.facets(), dims=dims, points=solutions.points)


def test_facets_are_compact_and_lose_nothing():
    solutions = Hull.random(QUBITS, 500).solve(RHOS)
    back = stored(solutions, QUBITS)
    assert {(type(facet), len(facet)) for facet in solutions.facets()} == {(bytes, 61)}
    assert back.basis.dtype == solutions.basis.dtype == np.int32
    for name in ("alpha", "basis", "inside", "priced", "points"):
        assert np.array_equal(getattr(back, name), getattr(solutions, name))


@pytest.mark.parametrize("dims", [QUBITS, Dims(2, 3), Dims(3, 3)], ids=str)
def test_a_growing_lineage_matches_scratch_and_never_falls(dims):
    """It starts with alphas of 0, and holds degenerate states that lie on its surface."""
    rows, first = dims.n**2 - 1, Hull.random(dims, 3, 2)
    corners = projector(product_kets(first.kets_a, first.kets_b))
    special = [corners[0], corners.mean(axis=0), np.eye(dims.n) / dims.n]
    rhos = np.concatenate([random_states(dims, 10, 3), special])
    parent = first.solve(rhos)
    assert (parent.alpha[:10] == 0).all()
    for points in (rows, 2 * rows, 5 * rows, 5 * rows + 1, 1000, 1100):
        hull = Hull.random(dims, points, 2)
        child = hull.solve(rhos, stored(parent, dims))
        assert child.alpha == pytest.approx(hull.solve(rhos).alpha, rel=1e-9)
        assert (child.alpha >= parent.alpha).all()
        assert (child.carried == (child.alpha == parent.alpha)).all()
        assert child.inside[10:].all()
        parent = child


def test_alpha_carries_over_exactly_when_no_new_point_joins_the_basis():
    parent = Hull.random(QUBITS, 2000).solve(RHOS)
    child = Hull.random(QUBITS, 2100).solve(RHOS, parent)
    assert 50 < child.carried.sum() < 150
    assert (child.carried == (child.basis < 2000).all(axis=1)).all()
    assert child.alpha[child.carried].tobytes() == parent.alpha[child.carried].tobytes()


def test_only_new_points_are_priced_and_only_for_a_basis_that_vouches_for_the_old():
    hull = Hull.random(QUBITS, 1280)
    overstated = replace(Hull.random(QUBITS, 100).solve(RHOS), points=1280)
    assert hull.solve(RHOS, overstated).carried.all()
    unvouched = replace(overstated, priced=np.zeros(len(RHOS), bool))
    assert hull.solve(RHOS, unvouched).alpha == pytest.approx(hull.solve(RHOS).alpha, rel=1e-9)


def test_pruning_to_the_points_in_use_keeps_every_alpha():
    hull = Hull.random(QUBITS, 20_000)
    parent = hull.solve(RHOS)
    kept = parent.positions_in_use()
    child = hull.subset(kept).solve(RHOS, parent.pruned(kept))
    assert len(kept) <= 15 * len(RHOS)
    assert child.carried.all()
    assert child.alpha.tobytes() == parent.alpha.tobytes()


def test_a_start_from_before_a_growth_a_pruning_and_another_growth():
    ancestor = Hull.random(QUBITS, 1000).solve(RHOS)
    kept = np.union1d(ancestor[:60].positions_in_use(), np.arange(900, 1050))
    more = Hull.random(QUBITS, 20, seed=9)
    hull = Hull.random(QUBITS, 1100).subset(kept).extended(more.kets_a, more.kets_b)
    child = hull.solve(RHOS, ancestor.pruned(kept))
    assert child.alpha == pytest.approx(hull.solve(RHOS).alpha, rel=1e-9)
    assert child.carried.any()
    assert (child.alpha < ancestor.alpha).any()


def test_states_with_no_stored_facet_are_solved_from_scratch():
    hull = Hull.random(QUBITS, 300)
    solved = hull.solve(RHOS[:2])
    start = Solutions.from_facets([solved.alpha[0], None], [solved.facets()[0], None], dims=QUBITS, points=300)
    again = hull.solve(RHOS[:2], start)
    assert again.carried.tolist() == [True, False]
    assert (again.alpha == solved.alpha).all()


def test_a_start_that_belongs_to_other_states_changes_no_answer():
    hull = Hull.random(QUBITS, 300)
    solved = hull.solve(RHOS)
    misled = hull.solve(RHOS, solved[::-1])
    assert misled.alpha == pytest.approx(solved.alpha, rel=1e-9)
    assert (misled.inside == solved.inside).all()


def test_an_alpha_that_is_carried_over_a_slightly_worse_solution_keeps_its_basis(monkeypatch):
    hull = Hull.random(QUBITS, 300)
    parent = hull.solve(RHOS)

    def worse(*arrays):
        arrays[-3][:], arrays[-1][:] = 0, (1 + 1e-8) / (parent.alpha * lengths)

    lengths = np.linalg.norm(state_coordinates(RHOS, QUBITS), axis=1)
    monkeypatch.setattr(solver, "solve_states", worse)
    child = hull.solve(RHOS, parent)
    assert child.carried.all()
    assert np.array_equal(child.basis, parent.basis)
    assert np.array_equal(child.inside, parent.inside)


def test_starts_that_cannot_fit_are_refused():
    hull = Hull.random(QUBITS, 300)
    solved = hull.solve(RHOS)
    for start in (solved[:5], Hull.random(QUBITS, 301).solve(RHOS), replace(solved, basis=solved.basis - 1000)):
        with pytest.raises(InputError, match="ancestor"):
            hull.solve(RHOS, start)
    with pytest.raises(InputError, match="2x3 facet"):
        stored(solved, Dims(2, 3))
    with pytest.raises(InputError, match="ascending"):
        solved.pruned(np.array([3, 1]))
