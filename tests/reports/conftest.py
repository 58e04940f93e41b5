import shutil

import pytest

import sepcat


@pytest.fixture(scope="session")
def stocked_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("stocked") / "stocked.db"
    with sepcat.Catalogue(path, processes=1) as catalogue:
        catalogue.sample("qubits", "2x2", 300, seed=1)
        catalogue.create_hull("hull", "2x2", 100, seed=1)
        catalogue.train("qubits", "hull")
        catalogue.grow_hull("hull", 300)
        catalogue.train("qubits", "hull")
        catalogue.family("werner", "werner", d=2, p=[0.6, 0.8, 1.0], visibility=[0.9, 1.0])
        catalogue.certify("werner", critical=True)
        catalogue.family("tiles", "bare")
    return path


@pytest.fixture
def stocked(stocked_file, tmp_path):
    """The catalogue that `cli` uses: `qubits` has a model at each of two hull versions, and `bare` has nothing."""
    with sepcat.Catalogue(shutil.copy(stocked_file, tmp_path / "sepcat.db"), processes=1) as catalogue:
        yield catalogue
