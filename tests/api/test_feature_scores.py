import pytest

from tests.calls import answer, codes, refusal, upload, upload_shared


def scores(client, dataset_id, **query):
    body = answer(client.get(f"/datasets/{dataset_id}/feature-scores", params=query))
    return body, {feature["name"]: feature for feature in body["features"]}


def near(value):
    return pytest.approx(value, abs=5e-4)


def test_play_tennis(client):
    body, by_name = scores(client, upload_shared(client, "play_tennis"), target="play")
    assert (body["entropy"], body["gini"], next(iter(by_name))) == (near(0.9403), near(90 / 196), "outlook")
    assert by_name["outlook"] == {
        "name": "outlook",
        "threshold": None,
        "conditional_entropy": near(0.9403 - 0.2467),
        "information_gain": near(0.2467),
        "split_information": near(1.5774),
        "gain_ratio": near(0.1564),
        "conditional_gini": near(0.3429),
        "gini_gain": near(90 / 196 - 0.3429),
        "best_binary": {"split": "outlook = overcast", "gini": near(5 / 14)},
    }


def test_watermelon_numbers_and_branches(client):
    dataset_id = upload_shared(client, "watermelon3")
    body, by_name = scores(client, dataset_id, target="好瓜")
    found = [
        (by_name[name]["information_gain"], by_name[name]["threshold"]) for name in ("纹理", "密度", "含糖率")
    ]
    assert found == [(near(0.3806), None), (near(0.2624), near(0.3815)), (near(0.3493), near(0.126))]
    assert body["entropy"] == near(0.9975)

    body, by_name = scores(client, dataset_id, target="好瓜", where="纹理:清晰", features="根蒂,纹理")
    assert (body["n_rows"], by_name["根蒂"]["information_gain"]) == (9, near(0.458))
    assert (by_name["纹理"]["gain_ratio"], codes(body)) == (None, ["undefined_score"])
    body, _ = scores(client, dataset_id, target="好瓜", where=["纹理:清晰", "密度:>0.3815"])
    assert (body["n_rows"], body["entropy"]) == (7, 0)


def test_missing_values_scale_the_gain(client):
    _, by_name = scores(client, upload_shared(client, "watermelon2a"), target="好瓜")
    assert [by_name[name]["information_gain"] for name in ("色泽", "纹理")] == [near(0.252), near(0.424)]


def test_gain_ratio_divides_by_the_split_information(client):
    columns = {"id": list("abcdefgh"), "flag": [0, 0, 0, 0, 0, 1, 1, 1], "y": [1, 1, 1, 1, 0, 0, 0, 0]}
    _, by_name = scores(client, upload(client, columns), target="y", features=["id", "flag"])
    assert [by_name[name]["gain_ratio"] for name in ("id", "flag")] == [near(0.3333), near(0.5750)]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ({"target": "x"}, "need classes"),
        ({"where": "z:b"}, 'No column "z"'),
        ({"where": "x"}, "column:value"),
        ({"where": "a:b:Red"}, 'Did you mean "red"'),
        ({"where": "x:<big"}, '"big" is not a value'),
        ({"where": "x:>9"}, "No row is left"),
    ],
)
def test_a_faulty_query_is_refused(client, query, words):
    dataset_id = upload(client, {"a:b": ["red", "red", "blue"], "x": [0.5, 1, 2], "y": list("aab")})
    assert words in refusal(
        client.get(f"/datasets/{dataset_id}/feature-scores", params={"target": "y"} | query)
    )
