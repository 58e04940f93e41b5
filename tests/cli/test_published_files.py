"""Files that other people published, each with its known answer."""

import numpy as np
import pytest

from support import shared_file


@pytest.fixture
def check(cli):
    return lambda name, options="": cli.json("check", shared_file(name), *options.split())


def verdicts(rows):
    return [row["verdict"] for row in rows]


@pytest.mark.parametrize("name", ["zhu_BE_d4_rank6.npy", "zhu_BE_d4_rank16.npy"])
def test_bound_entangled_ququarts(check, name):
    [row] = check(name, "--dims 4x4")
    assert (row["verdict"], row["ppt"]) == ("entangled", True)


@pytest.mark.parametrize(
    ("name", "dims", "least"),
    [("starek_ion_q050.npy", "2x4", -0.096), ("starek_ion_q050.npy", "4x2", -0.178), ("pgd_rho.mat", "2x4", -0.260)],
)
def test_three_qubits(check, cli, name, dims, least):
    [row] = check(name, f"--dims {dims}")
    assert (row["verdict"], round(row["min_pt_eigenvalue"], 3)) == ("entangled", least)
    assert "--dims" in cli.refuses("check", shared_file(name))


@pytest.mark.parametrize(
    ("variable", "count"), [("rho_024", 10), ("rho_531", 10), ("rhos_024", 1000), ("rhos_531", 1000)]
)
def test_reconstructed_ions(check, variable, count):
    rows = check("starek_ion_reconstructed.h5", f"--variable {variable} --dims 2x4")
    assert [row["ppt"] for row in rows] == [False] * count


def test_one_variable_among_several(check, cli):
    assert "rho_MLE" in cli.refuses("check", shared_file("tomographer_bell_thedata.mat"))
    [row] = check("tomographer_bell_thedata.mat", "--variable rho_MLE --critical")
    assert [row["critical_lower"], row["critical_upper"]] == pytest.approx([0.349448] * 2, abs=1e-6)


@pytest.mark.parametrize(("variable", "entangled"), [("pReal", 447), ("pCalculated", 503)])
def test_a_stack_over_two_axes(check, variable, entangled):
    found = verdicts(check("kwiat_Standard_Test_Data_2Q.mat", f"--variable {variable}"))
    assert (len(found), found.count("entangled")) == (600, entangled)


def test_real_and_imaginary_parts_in_two_files(check):
    [row] = check("qucumber_W_real.txt", f"--imag {shared_file('qucumber_W_imag.txt')} --critical")
    assert (row["verdict"], row["critical_upper"]) == ("entangled", pytest.approx(2 / 3, abs=1e-6))


def test_marginals_of_four_qubit_kets(cli):
    file = shared_file("ruibin_2q_separable.h5")
    cli("ingest", file, "--dataset", "a", "--variable", "state", "--dims", "2x2x2x2", "--trace-out", "0,1")
    assert cli.json("query", "--count-by", "ppt") == [{"ppt": True, "count": 6000}]


def test_hard_qutrits(check):
    known, found = (
        np.load(shared_file("hard_qutrits.npz")),
        np.array(verdicts(check("hard_qutrits.npz", "--variable rho"))),
    )
    assert np.sum(found != "undecided") >= 60
    assert "separable" not in found[known["upper"] < 1]
    assert "entangled" not in found[known["lower"] >= 1]
