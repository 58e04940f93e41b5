import json

import numpy as np
import pytest
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from sepcat.errors import InputError
from sepcat.learning import classical
from sepcat.learning.learners import Learner
from sepcat.learning.metrics import Confusion, Evaluation
from sepcat.learning.model import Model
from sepcat.learning.training import choose_training, train
from sepcat.states.gellmann import features


def trained(learner, qubits, chosen=slice(None), **options):
    seen = qubits.seen
    return train(learner, seen.rhos[chosen], seen.alphas[chosen], seen.entangled[chosen], qubits.dims, 3, **options)


@pytest.mark.parametrize("learner", Learner)
def test_each_learner_beats_its_baseline_and_survives_storage(qubits, learner):
    model, unseen = trained(learner, qubits), qubits.unseen
    prediction = model.predict(unseen.rhos, unseen.alphas if learner.uses_alpha else None)
    scores = Evaluation.count(prediction.entangled, unseen.entangled, unseen.alphas)
    assert scores.model.error < (0.5 * scores.cha.error if learner.uses_alpha else 0.85 * scores.majority.error)
    assert 0 <= prediction.probability.min() < 0.5 < prediction.probability.max() <= 1

    loaded = Model.from_bytes(model.to_bytes())
    assert np.array_equal(loaded.predict(unseen.rhos, unseen.alphas).probability, prediction.probability)
    assert loaded.parameters == json.loads(json.dumps(model.parameters))
    assert learner.description


def test_arrays_predict_what_scikit_learn_does(qubits):
    rows, labels, unseen = features(qubits.seen.rhos[:500]), qubits.seen.entangled[:500], features(qubits.unseen.rhos)

    forest, settings = classical.fit_bagging(rows, labels, False, 5)
    trees = RandomForestClassifier(**settings, random_state=5).fit(rows, labels).estimators_
    assert len(trees) == 100
    assert np.array_equal(forest.probability(unseen), np.mean([tree.predict(unseen) for tree in trees], axis=0))

    boosted, _ = classical.fit_boosting(rows, labels, False, 5)
    expected = AdaBoostClassifier(n_estimators=100, random_state=5).fit(rows, labels).predict(unseen)
    assert np.array_equal(boosted.probability(unseen) > 0.5, expected)

    machine, settings = classical.fit_svm(rows, labels, False, 5)
    assert np.array_equal(machine.probability(unseen) > 0.5, SVC(**settings).fit(rows, labels).predict(unseen))


def test_a_row_on_a_threshold_goes_the_way_scikit_learn_sends_it(qubits):
    rows, labels = features(qubits.seen.rhos), qubits.seen.entangled
    forest, settings = classical.fit_tree(rows, labels, False, 5)
    tree = DecisionTreeClassifier(**settings, random_state=5).fit(rows, labels)
    splits = np.flatnonzero(tree.tree_.feature >= 0)
    probes = rows[tree.decision_path(rows).toarray()[:, splits].argmax(axis=0)]
    probes[np.arange(len(splits)), tree.tree_.feature[splits]] = tree.tree_.threshold[splits]
    assert np.array_equal(forest.probability(probes), tree.predict_proba(probes)[:, 1])


@pytest.mark.parametrize("learner", [Learner.BCHA, Learner.INVARIANT])
def test_alpha_may_be_zero_or_infinite(qubits, learner):
    rhos = np.concatenate([qubits.seen.rhos[:300], [np.eye(4) / 4, np.outer([1, 0, 0, 1], [1, 0, 0, 1]) / 2]])
    alphas, labels = [*qubits.seen.alphas[:300], np.inf, 0], [*qubits.seen.entangled[:300], False, True]
    model = train(learner, rhos, alphas, labels, "2x2", 2**63)
    assert model.predict(rhos[-2:], alphas[-2:]).entangled.tolist() == [False, True]


@pytest.mark.parametrize("learner", Learner)
@pytest.mark.parametrize("label", [False, True])
def test_one_class_gives_a_constant_guess(qubits, learner, label):
    model = Model.from_bytes(trained(learner, qubits, qubits.seen.entangled == label).to_bytes())
    assert model.predict(qubits.unseen.rhos[:5], qubits.unseen.alphas[:5]).entangled.tolist() == [label] * 5


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("learner", Learner)
def test_one_state_of_each_class_is_enough_to_train(qubits, learner):
    model = trained(learner, qubits, [qubits.seen.entangled.argmin(), qubits.seen.entangled.argmax()])
    assert np.isfinite(model.predict(qubits.unseen.rhos[:5], qubits.unseen.alphas[:5]).probability).all()


@pytest.mark.parametrize("learner", Learner)
def test_labels_that_contradict_each_other_give_an_even_guess(qubits, learner):
    twice = qubits.seen.rhos[[0, 0]]
    model = train(learner, twice, [1, 1], [True, False], qubits.dims, 0)
    assert model.predict(twice, [1, 1]).probability == pytest.approx(0.5, abs=0.35)


@pytest.mark.parametrize("learner", Learner)
def test_a_rare_class_is_balanced_by_default(qubits, learner):
    chosen = np.flatnonzero(qubits.seen.entangled | (np.arange(1500) < 100))
    default, plain = trained(learner, qubits, chosen), trained(learner, qubits, chosen, balance=False)
    assert default.parameters["balanced"]
    balanced, unbalanced = (
        Confusion.count(model.predict(qubits.unseen.rhos, qubits.unseen.alphas).entangled, qubits.unseen.entangled)
        for model in (default, plain)
    )
    assert balanced.balanced_error < unbalanced.balanced_error


def test_probabilities_are_calibrated_even_after_one_class_is_thinned(qubits):
    chosen = np.flatnonzero(~qubits.seen.entangled | (np.arange(1500) < 400))
    model = trained(Learner.INVARIANT, qubits, chosen, entangled_share=qubits.seen.entangled.mean())
    probability = model.predict(qubits.unseen.rhos, qubits.unseen.alphas).probability
    for low, high in (0, 0.1), (0.1, 0.5), (0.5, 0.9), (0.9, 1):
        group = (low <= probability) & (probability <= high)
        assert qubits.unseen.entangled[group].mean() == pytest.approx(probability[group].mean(), abs=0.1)


def test_a_seed_fixes_the_model(qubits):
    assert trained("bcha", qubits, slice(100)).to_bytes() == trained("bcha", qubits, slice(100)).to_bytes()


@pytest.mark.parametrize("rare", [False, True])
def test_the_limit_keeps_a_rare_class_whole(rare):
    labels = (np.arange(10_000) % 100 == 0) == rare
    chosen = choose_training(labels, 1000, seed=0)
    assert len(chosen) == 1000
    assert (np.diff(chosen) > 0).all()
    assert (labels[chosen] == rare).sum() == 100
    assert labels[choose_training(labels, 50, seed=0)].sum() == 25


def test_the_limit_keeps_the_shares_of_common_classes():
    labels = np.arange(10_000) < 3000
    assert labels[choose_training(labels, 2000, seed=0)].mean() == pytest.approx(0.3, abs=0.03)


def test_training_applies_the_limit(qubits, monkeypatch):
    monkeypatch.setattr(Learner, "training_limit", 200)
    assert trained("tree", qubits).parameters["training_states"] == 200


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"learner": "oracle"}, "Choose from bcha"),
        ({"dims": "3x3"}, "the model is for 3x3"),
        ({"alphas": None}, "one alpha"),
        ({"alphas": [1, np.nan]}, "one alpha"),
        ({"entangled": [-1, 1]}, "True"),
        ({"rhos": np.full((2, 4, 4), np.nan)}, "NaN"),
        ({"rhos": np.empty((0, 4, 4)), "alphas": [], "entangled": []}, "no labelled states"),
        ({"entangled_share": 0}, "between 0 and 1"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_arguments_are_named(qubits, change, message):
    arguments = {"learner": "bcha", "rhos": qubits.seen.rhos[:2], "alphas": [1, 2], "entangled": [True, False]}
    with pytest.raises(InputError, match=message):
        train(**arguments | {"dims": "2x2", "seed": 0} | change)


def test_balanced_trees_find_new_members_of_a_very_rare_class():
    rng = np.random.default_rng(1)
    rare = np.arange(10_000) < 50
    rows, fresh = (rng.normal(size=(10_000, 20)) + 2.5 * np.outer(rare, np.arange(20) < 2) for _ in range(2))
    forest, _ = classical.fit_bagging(rows, rare, True, 5)
    assert Confusion.count(forest.probability(fresh) > 0.5, rare).balanced_error < 0.15
