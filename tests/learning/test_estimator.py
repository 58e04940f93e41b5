import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from sepcat.errors import InputError
from sepcat.learning.estimator import BCHAClassifier
from sepcat.states.gellmann import features


def test_cross_validation_of_a_pipeline_from_matrices(qubits):
    pipeline = make_pipeline(FunctionTransformer(features), BCHAClassifier(points=500))
    labels = np.where(qubits.seen.entangled[:600], 1, -1)
    assert cross_val_score(pipeline, qubits.seen.rhos[:600], labels, cv=2).min() > 0.9


def test_a_clone_keeps_its_hull_and_probabilities_follow_the_classes(qubits):
    names = np.where(qubits.seen.entangled[:400], "entangled", "separable")
    fitted = clone(BCHAClassifier(hull=qubits.hull)).fit(features(qubits.seen.rhos[:400]), names)
    assert np.array_equal(fitted.predictor_.hull.kets_a, qubits.hull.kets_a)
    rows = features(qubits.unseen.rhos[:200])
    guesses = fitted.predict(rows)
    assert np.array_equal(guesses, fitted.classes_[fitted.predict_proba(rows).argmax(axis=1)])
    assert np.mean((guesses == "entangled") == qubits.unseen.entangled[:200]) > 0.9


def test_one_class(qubits):
    rows = features(qubits.seen.rhos[:3])
    fitted = BCHAClassifier(points=100).fit(rows, [1, 1, 1])
    assert fitted.predict(rows).tolist() == [1, 1, 1]
    assert fitted.predict_proba(rows).tolist() == [[1], [1], [1]]


def test_misuse_is_named(qubits):
    rows, labels = features(qubits.seen.rhos[:30]), qubits.seen.entangled[:30]
    with pytest.raises(NotFittedError):
        BCHAClassifier().predict(rows)
    with pytest.raises(InputError, match="80 Gell-Mann features"):
        BCHAClassifier(dims="3x3").fit(rows, labels)
    with pytest.raises(InputError, match="3 values"):
        BCHAClassifier().fit(rows, np.arange(30) % 3)
    with pytest.raises(InputError, match="eigenvalue"):
        make_pipeline(StandardScaler(), BCHAClassifier()).fit(rows, labels)
