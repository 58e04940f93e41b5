import numpy as np
import pytest

from sepcat.errors import InputError
from sepcat.hulls.iterative import iterate_critical_point
from sepcat.proofs.certificates import verify
from sepcat.states.algebra import min_pt_eigenvalue, with_white_noise
from sepcat.states.dims import Dims
from sepcat.states.families import family_state
from sepcat.states.sampling import random_states

QUBITS, QUTRITS = Dims(2, 2), Dims(3, 3)


def test_tiles_passes_the_papers_figure_with_a_certificate():
    tiles = family_state("tiles")
    result = iterate_critical_point(tiles, QUTRITS)
    assert 0.8648 < result.alpha < 0.86481200
    assert verify(result.certificate, tiles, QUTRITS).lower == pytest.approx(result.alpha, abs=1e-9)

    numbers, epsilons, points, alphas = map(np.array, zip(*result.history, strict=True))
    assert numbers.tolist() == list(range(1, len(numbers) + 1))
    assert epsilons == pytest.approx(0.95 ** (numbers - 1))
    assert points[:3].tolist() == [1000, 880, 880]
    assert (np.diff(alphas) >= 0).all()
    assert alphas[-1] == result.alpha


def test_two_qubit_states_reach_their_closed_form_from_below():
    for rho in random_states(QUBITS, 3, 1):
        exact = 1 / (1 - 4 * min(np.linalg.eigvalsh(rho)[0], min_pt_eigenvalue(rho, QUBITS)))
        result = iterate_critical_point(rho, QUBITS)
        assert exact - 1e-6 < verify(result.certificate, rho, QUBITS).lower <= exact + 1e-12


def test_the_maximally_mixed_state_needs_one_round():
    result = iterate_critical_point(np.eye(4, dtype=complex) / 4, QUBITS)
    assert (result.alpha, len(result.history)) == (np.inf, 1)
    assert result.certificate.mixture() == pytest.approx(np.eye(4) / 4)


@pytest.mark.parametrize(("visibility", "trace"), [(1e-12, 1), (1e-3, 1 - 9e-12)])
def test_a_long_stretch_does_not_magnify_rounding_past_the_certificate(visibility, trace):
    rho = trace * with_white_noise(family_state("bell"), visibility)
    lower = verify(iterate_critical_point(rho, QUBITS).certificate, rho, QUBITS).lower
    assert lower == pytest.approx(1 / (3 * visibility), rel=0.01)


def test_a_singular_state_stops_once_its_rounds_get_dear():
    dims, rho = Dims(2, 3), np.diag([0.5, 0.5, 0, 0, 0, 0j])
    result = iterate_critical_point(rho, dims)
    assert len(result.history) < 150
    assert 1 - 1e-5 < verify(result.certificate, rho, dims).lower <= 1


def test_a_seed_fixes_the_rounds():
    rho = random_states(QUBITS, 1, 2)[0]
    first, again, other = (iterate_critical_point(rho, QUBITS, seed=seed, max_rounds=4).history for seed in (1, 1, 2))
    assert len(first) == 4
    assert first == again != other
    with pytest.raises(InputError, match="at least 1"):
        iterate_critical_point(rho, QUBITS, max_rounds=0)
