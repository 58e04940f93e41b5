import json

import numpy as np
import pytest
from sklearn import metrics

from sepcat.errors import InputError
from sepcat.learning.metrics import Confusion, Evaluation


def test_chunks_add_up_to_scikit_learns_figures():
    rng = np.random.default_rng(0)
    entangled, guessed, alphas = rng.random(500) < 0.7, rng.random(500) < 0.4, 2 * rng.random(500)
    parts = np.array_split(np.arange(500), 7)
    total = sum((Evaluation.count(guessed[part], entangled[part], alphas[part]) for part in parts), Evaluation())
    assert total.summary() == pytest.approx(
        {
            "test_states": 500,
            "test_entangled": entangled.sum(),
            "test_error": metrics.zero_one_loss(entangled, guessed),
            "test_balanced_error": 1 - metrics.balanced_accuracy_score(entangled, guessed),
            "entangled_error": 1 - metrics.recall_score(entangled, guessed),
            "separable_error": 1 - metrics.recall_score(~entangled, ~guessed),
            "entangled_precision": metrics.precision_score(entangled, guessed),
            "separable_precision": metrics.precision_score(~entangled, ~guessed),
            "cha_error": metrics.zero_one_loss(entangled, alphas < 1),
            "cha_balanced_error": 1 - metrics.balanced_accuracy_score(entangled, alphas < 1),
            "majority_error": np.mean(~entangled),
            "majority_balanced_error": 0.5,
        }
    )


def test_a_state_on_the_hulls_boundary_is_inside():
    assert Evaluation.count([False] * 3, [False, False, True], [1, np.inf, 0]).cha.error == 0


def test_a_rate_with_nothing_to_count_is_none():
    summary = json.loads(json.dumps(Evaluation.count([False], [False]).summary(), allow_nan=False))
    assert summary["test_error"] == summary["majority_error"] == 0
    assert summary["test_balanced_error"] is summary["entangled_precision"] is summary["cha_error"] is None


def test_guesses_and_labels_must_pair_up():
    with pytest.raises(InputError, match="1 guesses and 2 labels"):
        Confusion.count([True], [True, False])
