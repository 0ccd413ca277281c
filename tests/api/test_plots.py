import pytest

from tests.jobs_to_view import DOLLARS, ODD_CLASSES, SCRIPT, finished_job, odd_names_job, svg_texts, uploaded

PNG = b"\x89PNG\r\n\x1a\n"


@pytest.fixture(scope="module")
def odd(client):
    return odd_names_job(client)


@pytest.fixture(scope="module")
def regression(client):
    rows = [{DOLLARS: number % 7, SCRIPT: number % 7 * 1.5} for number in range(28)]
    return finished_job(client, uploaded(client, rows), SCRIPT, split={"k": 2}, learning_curve=True)


def texts(client, path, **params):
    response = client.get(path, params=params)
    assert response.headers["content-type"] == "image/svg+xml", response.text
    assert "default-src 'none'" in response.headers["content-security-policy"]
    return svg_texts(response.content)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("roc", f"{ODD_CLASSES[1]}: AUC 1.00"),
        ("pr", "Chance: 0.250"),
        ("cost", f"{ODD_CLASSES[1]}: area 0"),
        ("calibration", f"{ODD_CLASSES[1]}: mean gap 0"),
        ("confusion", ODD_CLASSES[0]),
        ("importance", DOLLARS),
        ("grid", "Training"),
    ],
)
def test_plots_of_a_perfect_classifier_with_odd_names(client, odd, name, expected):
    assert expected in texts(client, f"/cv-jobs/{odd['id']}/plots/{name}.svg")
    assert client.get(f"/cv-jobs/{odd['id']}/plots/{name}.png").content.startswith(PNG)


@pytest.mark.parametrize(
    ("name", "expected"), [("residuals", f"Predicted {SCRIPT}"), ("learning-curve", "Training rows")]
)
def test_plots_of_a_regression(client, regression, name, expected):
    assert expected in texts(client, f"/cv-jobs/{regression['id']}/plots/{name}.svg")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("plot", {SCRIPT, f"{DOLLARS}?", "24 rows"}),
        ("importance", {DOLLARS}),
        ("pruning-path", {"ccp_alpha"}),
    ],
)
def test_plots_of_a_tree(client, odd, name, expected):
    path = f"/trees/{odd['result']['tree_id']}/{name}"
    assert expected <= set(texts(client, f"{path}.svg"))
    assert client.get(f"{path}.png").content.startswith(PNG)


def test_max_depth_folds_a_tree(client, odd):
    shown = texts(client, f"/trees/{odd['result']['tree_id']}/plot.svg", max_depth=0)
    assert [text for text in shown if text.endswith(" rows")] == ["24 rows"]


def test_each_of_three_classes_has_a_curve(client):
    job = finished_job(client, "iris", split={"k": 2})
    shown = texts(client, f"/cv-jobs/{job['id']}/plots/roc.svg")
    assert sorted(text.split(": AUC")[0] for text in shown if ": AUC" in text) == [
        "Chance",
        "Class 0",
        "Class 1",
        "Class 2",
    ]


def test_a_plot_that_does_not_apply_says_why(client, odd, regression):
    lone_rows = finished_job(client, odd["dataset_id"], SCRIPT, split={"method": "leave_one_out"})
    for job, name, reason in [
        (regression, "roc.svg", "plot residuals"),
        (regression, "confusion.svg", "plot residuals"),
        (odd, "residuals.svg", "plot confusion"),
        (odd, "learning-curve.svg", '"learning_curve": true'),
        (lone_rows, "roc.svg", "biases"),
        (odd, "rock.svg", "roc"),
        (odd, "roc.gif", "png"),
    ]:
        response = client.get(f"/cv-jobs/{job['id']}/plots/{name}")
        assert response.status_code == 422
        assert reason in response.json()["detail"]
