import json

import pytest

from tests.calls import answer, codes, predict, refusal, split, train, upload, upload_shared


@pytest.fixture(scope="module")
def tree(client):
    """size <= 2.5 is 007. Past that, red is 010 and blue is 020."""
    columns = {
        "size": [1, 2, 1, 2, 3, 4, 3, 4, 4],
        "colour": ["red", "blue", "blue", "red", "red", "red", "blue", "blue", "blue"],
        "unused": [0] * 9,
        "y": ["007"] * 4 + ["010"] * 2 + ["020"] * 3,
    }
    return train(client, upload(client, columns))


def post(client, tree, action="predict", **request):
    return client.post(f"/trees/{tree['id']}/{action}", **request)


def test_a_csv_answer_can_have_each_class_s_probability(client, tree):
    response = post(client, tree, params={"probabilities": True}, content="size,colour\n1,red\n4,blue\n")
    assert response.text.splitlines() == [
        "y,probability_007,probability_010,probability_020",
        "007,1,0,0",
        "020,0,0,1",
    ]


def test_a_model_of_numbers_has_no_probabilities(client):
    tree = train(client, upload(client, {"x": [1, 1, 3, 3], "y": [0.5, 0.5, 2.5, 2.5]}))
    response = post(client, tree, params={"probabilities": True}, content="x\n1\n")
    assert response.status_code == 422
    assert "no class probabilities" in response.json()["detail"]


def test_rows_get_labels_probabilities_and_paths(client, tree):
    rows = [{"size": 2.5, "colour": "red", "id": 7}, {"size": None, "colour": "red", "id": 8}]
    assert predict(client, tree, rows, explain=True, keep=["id"]) == {
        "predictions": ["007", "010"],
        "classes": ["007", "010", "020"],
        "probabilities": [[1, 0, 0], [0, 1, 0]],
        "paths": [["size <= 2.5"], ["size is missing, which goes with size > 2.5", "colour = red"]],
        "kept": {"id": [7, 8]},
        "warnings": [],
    }


def test_id3_divides_an_unseen_category_among_the_branches(client):
    columns = {"colour": list("rrrgbb"), "y": ["yes"] * 4 + ["no"] * 2}
    predicted = predict(
        client, train(client, upload(client, columns), algorithm="id3"), [{"colour": "z"}], explain=True
    )
    assert (predicted["predictions"], codes(predicted)) == (["yes"], ["unseen_category", "all_missing"])
    assert predicted["probabilities"] == [pytest.approx([1 / 3, 2 / 3])]
    assert predicted["paths"] == [["colour is missing, so every branch counts by its weight"]]


def test_a_path_names_the_surrogate_that_decided(client):
    columns = {"a": [1, 1, 2, 2, 2], "b": [9, 9, 7, 7, 7], "y": list("nnyyy")}
    tree = train(client, upload(client, columns), params={"missing": "surrogate"})
    paths = predict(client, tree, [{"a": None, "b": 9}], explain=True)["paths"]
    assert paths == [["a is missing, so b > 8 stands in for a <= 1.5"]]


FILE = "Id;colour;size\n01;red;3,5\n02;green;1\n03;blue;\n"


@pytest.mark.parametrize("body", [{"content": FILE}, {"files": {"file": FILE.encode("utf-16")}}])
def test_a_file_gives_csv_with_the_kept_columns(client, tree, body):
    response = post(client, tree, params={"keep": "Id"}, **body)
    assert response.text == "Id,y\n01,010\n02,007\n03,020\n"
    assert [entry["code"] for entry in json.loads(response.headers["Foldwise-Warnings"])] == [
        "unseen_category"
    ]


def test_format_chooses_the_answer_whatever_was_sent(client, tree):
    as_json = answer(post(client, tree, content=FILE, params={"format": "json", "keep": "Id"}))
    assert (as_json["predictions"], as_json["kept"]) == (["010", "007", "020"], {"Id": ["01", "02", "03"]})
    as_csv = post(
        client, tree, json={"rows": [{"size": 1, "colour": None}]}, params={"format": "csv", "explain": True}
    )
    assert as_csv.text == "y,y_path\n007,size <= 2.5\n"


def test_json_lines_are_a_file_and_one_object_is_a_request_without_a_content_type(client, tree):
    row = '{"size": 1, "colour": "red"}'
    assert post(client, tree, content=f"{row}\n{row}\n").text == "y\n007\n007\n"
    assert answer(post(client, tree, content=f'{{"rows": [{row}\n]}}'))["predictions"] == ["007"]


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ({"json": {"rows": [{"size": 1}]}}, '"colour"'),
        ({"json": {"rows": [{"size": "big", "colour": "red"}]}}, '"size"'),
        ({"content": "size,colour\nbig,red\n"}, '"size"'),
        ({"json": {"rows": []}}, "rows"),
        ({"json": {}}, "either rows or dataset_id"),
        ({"json": {"row": [{}]}}, 'Did you mean "rows"'),
        ({"json": {"dataset_id": "iris"}}, '"size"'),
        ({"content": FILE, "params": {"keep": "id"}}, 'Did you mean "Id"'),
        ({"content": FILE, "params": {"kep": "Id"}}, 'Did you mean "keep"'),
        ({"content": FILE, "params": {"format": "xml"}}, "format"),
        ({"content": "size,colour,y\n1,red,007\n", "params": {"keep": "y"}}, 'keep cannot name "y"'),
        ({}, "empty"),
    ],
)
def test_faulty_rows_are_refused_by_name(client, tree, request_, words):
    assert words in refusal(post(client, tree, **request_))


def test_a_tree_deleted_on_one_replica_stops_predicting_on_another(start_server):
    first, second = start_server().client, start_server(workers=0).client
    tree = train(first, upload(first, {"x": [1, 2], "y": ["a", "b"]}))
    assert predict(second, tree, [{"x": 2}])["predictions"] == ["b"]
    assert first.delete(f"/trees/{tree['id']}").status_code == 204
    assert post(second, tree, json={"rows": [{"x": 2}]}).status_code == 404


def test_evaluate_answers_as_metrics_does(client):
    dataset_id = upload_shared(client, "diabetes")
    tree = train(client, dataset_id, "class", params={"max_depth": 3})
    predicted = answer(post(client, tree, json={"dataset_id": dataset_id, "keep": ["class"]}))
    request = {
        "y_true": predicted["kept"]["class"],
        "y_pred": predicted["predictions"],
        "y_score": predicted["probabilities"],
    }
    request |= {"classes": tree["classes"], "positive_label": tree["positive_label"]}
    expected = answer(client.post("/metrics/classification", json=request))
    evaluated = answer(post(client, tree, "evaluate", json={"dataset_id": dataset_id}))
    assert evaluated == expected | {"metrics": pytest.approx(expected["metrics"]), "change": None}


def test_evaluate_counts_a_class_that_the_tree_never_saw_as_wrong(client, tree):
    columns = {
        "size": [1, 1, 3, 3],
        "colour": ["red"] * 4,
        "y": ["007", "008", "010", None],
        "w": [1, 2, 5, 1],
    }
    evaluated = answer(
        post(client, tree, "evaluate", json={"dataset_id": upload(client, columns), "weight": "w"})
    )
    assert (evaluated["classes"], evaluated["metrics"]["accuracy"]) == (["007", "008", "010", "020"], 6 / 8)
    assert codes(evaluated)[:2] == ["missing_target", "unseen_class"]
    numbers = upload(client, columns | {"y": [7, 7, 10, 10]})
    assert 'such as 7, but the model\'s are such as "007"' in refusal(
        post(client, tree, "evaluate", json={"dataset_id": numbers})
    )


def test_permutation_importance_is_measured_on_held_out_rows_only(client):
    columns = {"signal": [0, 1] * 200, "idle": [0] * 400, "y": ["a", "b"] * 200}
    dataset_id = upload(client, columns)
    held_out = train(
        client, dataset_id, split_id=split(client, dataset_id, target="y", method="holdout")["id"]
    )
    found = answer(client.get(f"/trees/{held_out['id']}/importances", params={"repeats": 50}))
    assert (found["metric"], found["n_rows"]) == ("accuracy", 80)
    shares = [(entry["feature"], entry["impurity"], entry["permutation"]) for entry in found["features"]]
    assert shares == [("signal", 1, pytest.approx(0.5, abs=0.03)), ("idle", 0, 0)]

    path = f"/trees/{train(client, dataset_id)['id']}/importances"
    assert codes(answer(client.get(path, params={"dataset_id": dataset_id}))) == ["no_held_out_rows"]
    on_others = answer(
        client.get(path, params={"dataset_id": upload(client, columns), "metric": "error_rate"})
    )
    assert on_others["features"][0]["permutation"] == pytest.approx(0.5, abs=0.05)


def test_a_file_is_read_with_the_missing_words_of_the_training_file(client):
    content = "depth,y\n1,low\n2,low\n8,high\n9,high\n-999,high\n"
    dataset_id = answer(client.post("/datasets?missing=-999", content=content), 201)["id"]
    tree = train(client, dataset_id)
    assert post(client, tree, content="depth\n-999\n1\n").text.split() == ["y", "high", "low"]
    as_number = post(client, tree, "predict?default_missing=false", content="depth\n-999\n")
    assert as_number.text.split() == ["y", "low"]
