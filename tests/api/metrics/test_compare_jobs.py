import numpy as np
import pytest
from scipy import stats

from tests.api.metrics.calls import answer, codes, refusal

KFOLD = {"method": "kfold", "k": 5}


def run(client, **fields):
    request = {"dataset_id": "breast_cancer", "target": "target", "params": {"max_depth": 1}, "split": KFOLD}
    job = client.post("/cv-jobs?wait=170", json=request | fields).json()
    assert job.get("status") == "succeeded", job
    return job


def rivals(client, **fields):
    return [run(client, **fields), run(client, algorithm="logistic_regression", params={}, **fields)]


def ids(jobs):
    return [job["id"] for job in jobs]


def differences(jobs, metric="accuracy"):
    return np.subtract(*(job["result"]["best"]["metrics"][metric]["folds"] for job in jobs))


@pytest.mark.parametrize(
    ("split", "k", "overlap"),
    [
        (KFOLD, 5, 1 / 4),
        (KFOLD | {"repeats": 3}, 5, 1 / 4),
        ({"method": "holdout", "test_size": 90, "repeats": 6}, 6, 90 / 479),
    ],
)
def test_jobs_get_the_corrected_t_test(client, split, k, overlap):
    jobs = rivals(client, split=split)
    body = answer(client, "compare", job_ids=ids(jobs), metric="f1")
    gaps = differences(jobs, "f1")
    error = np.sqrt((1 / k + overlap) * gaps.var(ddof=1))
    t = gaps.mean() / error
    assert (body["statistic"], body["p_value"]) == pytest.approx((t, 2 * stats.t.sf(abs(t), k - 1)))
    assert body["pairs"][0]["ci"] == pytest.approx(stats.t.interval(0.95, k - 1, gaps.mean(), error))
    assert (body["test"], body["pairs"][0]["winner"]) == ("corrected_t", jobs[1]["id"])


def test_five_passes_of_two_folds_get_the_5x2cv_test(client):
    jobs = rivals(client, split={"k": 2, "repeats": 5})
    body = answer(client, "compare", job_ids=ids(jobs), test="5x2cv_f")
    gaps = differences(jobs).reshape(5, 2)
    f = np.square(gaps).sum() / np.square(gaps[:, 0] - gaps[:, 1]).sum()
    assert (body["test"], body["metric"], body["statistic"]) == ("5x2cv_f", "accuracy", pytest.approx(f))
    by_t, default = (answer(client, "compare", job_ids=ids(jobs), test=test) for test in ("5x2cv", None))
    assert (default["test"], default["p_value"]) == ("5x2cv_both", max(by_t["p_value"], body["p_value"]))


def test_one_fold_is_compared_row_by_row(client):
    jobs = rivals(client, split={"method": "holdout"})
    for metric, test in [("accuracy", "mcnemar"), ("roc_auc", "delong_t"), ("f1", "bootstrap")]:
        body = answer(client, "compare", job_ids=ids(jobs), metric=metric)
        assert (body["test"], codes(body)) == (test, ["single_fold"])
        assert body["pairs"][0]["difference"] == pytest.approx(differences(jobs, metric)[0])


def test_one_row_folds_are_pooled_and_widened_as_the_corrected_t_is(client):
    shared = {"dataset_id": "iris", "split": {"method": "leave_one_out"}}
    jobs = [run(client, **shared, params={"max_depth": depth}) for depth in (1, 3)]
    body = answer(client, "compare", job_ids=ids(jobs), ci={"resamples": 10_000})
    gaps = differences(jobs)
    t = gaps.mean() / np.sqrt((1 / 150 + 1 / 149) * gaps.var(ddof=1))
    assert body["statistic"] == pytest.approx(t, rel=0.03)
    assert "one-row folds" in refusal(client, "compare", job_ids=ids(jobs), metric="roc_auc")


@pytest.mark.parametrize("split", [KFOLD, {"method": "holdout"}])
def test_a_searched_winner_is_compared_without_its_optimism(client, split):
    grid = {"max_depth": [2, 3, 5, 8], "min_samples_leaf": [1, 5]}
    jobs = [run(client, split=split, params={}, grid=grid, name="search"), run(client, split=split)]
    searched = jobs[0]["result"]
    optimism = searched["best"]["metrics"]["accuracy"]["pooled"] - searched["estimate"]["value"]
    assert optimism > 0.001
    for metric, sign in [("accuracy", 1), ("error_rate", -1)]:
        body = answer(client, "compare", job_ids=ids(jobs), metric=metric)
        assert body["pairs"][0]["difference"] == pytest.approx(sign * (differences(jobs).mean() - optimism))
        assert "selected_on_these_folds" in codes(body)
        assert '"search"' in body["verdict"]


def test_a_nested_search_is_compared_on_its_outer_folds(client):
    nested = run(client, params={}, grid={"max_depth": [2, 3]}, split={"k": 3}, nested=KFOLD)
    body = answer(client, "compare", job_ids=ids([run(client), nested]))
    estimate = np.mean([fold["metrics"]["accuracy"] for fold in nested["result"]["nested"]["folds"]])
    assert (body["scores"][nested["id"]], body["warnings"]) == (pytest.approx(estimate), [])


def test_jobs_must_agree_on_what_the_metric_means(client):
    jobs = [run(client), run(client, positive_label=0, costs=[{"true": 0, "predicted": 1, "cost": 1.01}])]
    assert "needs positive_label" in refusal(client, "compare", job_ids=ids(jobs), metric="f1")
    assert "different costs" in refusal(client, "compare", job_ids=ids(jobs), metric="cost")
    body = answer(client, "compare", job_ids=ids(jobs), metric="f1", positive_label=0)
    expected = jobs[1]["result"]["best"]["metrics"]["f1"]["mean"]
    assert list(body["scores"].values()) == pytest.approx([expected, expected])


def test_predictions_without_scores_are_compared_by_their_labels(client):
    split = client.post("/splits", json={"dataset_id": "breast_cancer", "target": "target"} | KFOLD).json()
    folds = {"split": None, "split_id": split["id"]}
    ours = run(client, **folds)
    listed = client.get(f"/cv-jobs/{ours['id']}/predictions?limit=1000").json()["items"]
    labels = [{key: item[key] for key in ("row", "fold", "y_pred")} for item in listed]
    jobs = ids([ours, run(client, **folds, algorithm="external", params={}, predictions=labels)])
    assert answer(client, "compare", job_ids=jobs)["p_value"] == 1
    assert "roc_auc needs scores" in refusal(client, "compare", job_ids=jobs, metric="roc_auc")


def test_jobs_that_cannot_be_compared_are_refused(client):
    first, same, reshuffled = ids([run(client), run(client), run(client, seed=1)])
    assert "differ in their folds" in refusal(client, "compare", job_ids=[first, reshuffled])
    assert "twice" in refusal(client, "compare", job_ids=[first, first])
    assert "k 2 and repeats 5" in refusal(client, "compare", job_ids=[first, same], test="5x2cv")
    assert 'use "corrected_t"' in refusal(client, "compare", job_ids=[first, same], test="mcnemar")
    assert client.post("/metrics/compare", json={"job_ids": [first, "absent"]}).status_code == 404
