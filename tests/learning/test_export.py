import subprocess
import sys
import zlib
from dataclasses import replace

import numpy as np
import pytest

from sepcat.errors import InputError
from sepcat.hulls.hull import Hull
from sepcat.learning import model as model_module
from sepcat.learning.model import Model
from sepcat.learning.predictor import Predictor
from sepcat.learning.training import train
from sepcat.packing import pack


@pytest.fixture(scope="module")
def model(qubits):
    return train("bcha", qubits.seen.rhos[:300], qubits.seen.alphas[:300], qubits.seen.entangled[:300], "2x2", 0)


def test_a_saved_predictor_works_in_a_process_without_scikit_learn(qubits, model, tmp_path):
    Predictor(model, qubits.hull).save(tmp_path / "model")
    np.save(tmp_path / "states.npy", qubits.unseen.rhos[:100])
    script = """
import sys, numpy
sys.modules["sklearn"] = sys.modules["sqlalchemy"] = None
from sepcat.learning.predictor import Predictor
numpy.save("out.npy", Predictor.load("model").predict(numpy.load("states.npy")).probability)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    expected = model.predict(qubits.unseen.rhos[:100], qubits.unseen.alphas[:100]).probability
    assert np.array_equal(np.load(tmp_path / "out.npy"), expected)


def test_a_baseline_needs_no_hull(qubits, tmp_path):
    tree = train("tree", qubits.seen.rhos, None, qubits.seen.entangled, "2x2", 0)
    Predictor(tree).save(tmp_path / "tree")
    loaded = Predictor.load(tmp_path / "tree")
    assert loaded.predict(np.eye(4) / 4).entangled.tolist() == [False]
    with pytest.raises(InputError, match="trace"):
        loaded.predict(np.eye(4) * 7)


@pytest.mark.parametrize("hull", [None, Hull.random((2, 3), 10)])
def test_bcha_needs_a_hull_of_its_dims(model, hull):
    with pytest.raises(InputError, match="needs the 2x2 hull"):
        Predictor(model, hull)


@pytest.mark.parametrize(
    ("name", "place", "value"),
    [
        ("children", (0, 1), 10**6),
        ("children", (1, 0), 0),
        ("column", 0, 16),
        ("roots", 0, 10**6),
        ("value", 0, np.nan),
    ],
)
def test_unsafe_trees_are_refused(model, name, place, value):
    array = getattr(model.scorer, name).copy()
    array[place] = value
    with pytest.raises(InputError, match="damaged"):
        Model.from_bytes(replace(model, scorer=replace(model.scorer, **{name: array})).to_bytes())


def test_foreign_bytes_are_refused(model):
    others = [zlib.compress(pack(content)) for content in (1, [], {}, {"format": "other"})]
    for payload in b"", b"\x80\x04N.", model.to_bytes()[:-1], *others:
        with pytest.raises(InputError, match="damaged"):
            Model.from_bytes(payload)


def test_a_model_past_the_size_limit_is_not_unpacked(model, monkeypatch):
    monkeypatch.setattr(model_module, "MAX_MODEL_BYTES", 1000)
    with pytest.raises(InputError, match="too large"):
        Model.from_bytes(model.to_bytes())


def test_bad_files_are_named(qubits, model, tmp_path):
    with pytest.raises(InputError, match="absent: No such file"):
        Predictor.load(tmp_path / "absent")
    with pytest.raises(InputError, match="not a regular file"):
        Predictor(model, qubits.hull).save(tmp_path)
    (tmp_path / "notes").write_text("not a model")
    with pytest.raises(InputError, match="notes is damaged"):
        Predictor.load(tmp_path / "notes")
