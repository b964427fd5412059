import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as theirs
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from curate.baselines import metrics
from curate.baselines.bayesnet import TreeAugmented
from curate.baselines.classifiers import Nearest


@pytest.mark.parametrize("seed", range(10))
def test_class_scores_equal_scikit_learns_under_any_weights(seed):
    rng, classes = np.random.default_rng(seed), np.array(list("abcd"))
    truth, weights = rng.choice(classes, 150), rng.integers(0, 4, 150).astype(float)
    scores = (rng.random((150, 4)) + 0.4 * (truth[:, None] == classes)).round(1)
    said = classes[scores.argmax(axis=1)]
    ours = metrics.classification(
        pd.DataFrame(scores, columns=[f"_p:{c}" for c in classes]).assign(
            truth=truth, prediction=said
        ),
        weights[None],
    )
    marks, how = truth[:, None] == classes, {"sample_weight": weights}
    expected = {
        "accuracy": theirs.accuracy_score(truth, said, **how),
        "balanced_accuracy": theirs.balanced_accuracy_score(truth, said, **how),
        **dict(
            zip(
                ("precision", "recall", "f1"),
                theirs.precision_recall_fscore_support(truth, said, average="macro", **how),
                strict=False,
            )
        ),
        "roc_auc": theirs.roc_auc_score(marks, scores, **how),
        "pr_auc": theirs.average_precision_score(marks, scores, **how),
    }
    assert {name: value[0] for name, value in ours.items()} == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_pair_scores_equal_scikit_learns_and_only_supported_fars_are_given(seed):
    rng = np.random.default_rng(seed)
    same = rng.random(2000) < 0.5
    score = (rng.normal(size=2000) + 2 * same).round(2)
    ours = metrics.scored(
        pd.DataFrame({"same": same, "score": score, "accepted": score > 1}), metrics.verification
    )
    far, tar, _ = theirs.roc_curve(same, score, drop_intermediate=False)
    assert ours["roc_auc"] == pytest.approx(theirs.roc_auc_score(same, score))
    assert ours["eer"] == pytest.approx(far[np.abs(1 - tar - far).argmin()], abs=0.004)
    assert (
        ours["tar_at_far_1e-2"] == pytest.approx(tar[far <= 0.01].max())
        and "tar_at_far_1e-3" not in ours
    )
    assert theirs.balanced_accuracy_score(
        same, score >= metrics.best_threshold(same, score)
    ) == pytest.approx(((1 + tar - far) / 2).max())


@pytest.mark.parametrize("k", [1, 3, 7])
def test_our_ranking_knn_decides_as_scikit_learns(k):
    rng = np.random.default_rng(k)
    x, y = rng.normal(size=(200, 5)), rng.integers(2, size=100)
    expected = KNeighborsClassifier(k).fit(x[:100], y).predict(x[100:])
    assert (Nearest(k).fit(x[:100], y).predict_proba(x[100:]).argmax(axis=1) == expected).all()


def test_the_bayes_net_learns_a_dependence_that_naive_bayes_cannot():
    x = np.random.default_rng(0).normal(size=(2000, 4))
    y = x[:, 1] * x[:, 3] > 0
    assert (
        TreeAugmented(bins=2).fit(x[:1000], y[:1000]).predict_proba(x[1000:]).argmax(axis=1)
        == y[1000:]
    ).mean() > 0.9
    assert GaussianNB().fit(x[:1000], y[:1000]).score(x[1000:], y[1000:]) < 0.6
