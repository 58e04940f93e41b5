"""Other people's files, against answers that were computed independently of sepcat."""

import numpy as np
import pytest

from sepcat.states.algebra import arrange, min_pt_eigenvalue, realign
from support import shared_file


def least_pt(batch):
    assert not batch.uncertainty.any()
    return min_pt_eigenvalue(arrange(batch.rho, batch.split), batch.split.dims)


@pytest.mark.parametrize(("rank", "norm"), [(6, 1.5000), (16, 1.00285)])
def test_bound_entangled_states(read, rank, norm):
    batch = read(shared_file(f"zhu_BE_d4_rank{rank}.npy"), dims="4x4")
    assert least_pt(batch) > -1e-12
    assert np.linalg.norm(realign(batch.rho[0], batch.split.dims), "nuc") == pytest.approx(norm, abs=5e-5)


@pytest.mark.parametrize(
    ("name", "options", "least"),
    [
        ("starek_ion_q050.npy", {"dims": "2x4"}, -0.096),
        ("starek_ion_q050.npy", {"dims": "4x2"}, -0.178),
        ("starek_ion_q050.npy", {"dims": "2x2x2", "cut": "0,1:2"}, -0.178),
        ("pgd_rho.mat", {"dims": "2x4"}, -0.260),
    ],
)
def test_three_qubits(read, name, options, least):
    assert least_pt(read(shared_file(name), **options)) == pytest.approx([least], abs=5e-4)


@pytest.mark.parametrize(
    ("name", "options", "count", "npt"),
    [
        ("starek_ion_reconstructed.h5", {"variable": "rho_024", "dims": "2x4"}, 10, 10),
        ("starek_ion_reconstructed.h5", {"variable": "rho_531", "dims": "2x4"}, 10, 10),
        ("starek_ion_reconstructed.h5", {"variable": "rhos_024", "dims": "2x4"}, 1000, 1000),
        ("starek_ion_reconstructed.h5", {"variable": "rhos_531", "dims": "2x4"}, 1000, 1000),
        ("kwiat_Standard_Test_Data_2Q.mat", {"variable": "pReal"}, 600, 447),
        ("kwiat_Standard_Test_Data_2Q.mat", {"variable": "pCalculated"}, 600, 503),
        ("ruibin_2q_separable.h5", {"dims": "2x2x2x2", "trace_out": "0,1"}, 6000, 0),
        ("hard_qutrits.npz", {}, 64, 0),
    ],
)
def test_stacks(read, name, options, count, npt):
    least = least_pt(read(shared_file(name), **options))
    assert (len(least), np.sum(least < -2e-10)) == (count, npt)


def test_critical_points_of_two_qubits(read):
    measured = read(shared_file("tomographer_bell_thedata.mat"), variable="rho_MLE")
    in_two_files = read(shared_file("qucumber_W_real.txt"), imag=shared_file("qucumber_W_imag.txt"))
    assert 1 / (1 - 4 * least_pt(measured)) == pytest.approx([0.349448], abs=1e-6)
    assert 1 / (1 - 4 * least_pt(in_two_files)) == pytest.approx([2 / 3])
