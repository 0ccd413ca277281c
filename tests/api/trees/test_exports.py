import ast
import datetime
import shutil
import sqlite3
import subprocess
from copy import deepcopy
from xml.etree import ElementTree

import numpy as np
import pytest

from tests.calls import answer, export, nodes_of, predict, refusal, rows_of, train, upload, upload_shared

NAMES = ['it\'s "x"', "two\nlines", "密度", "a\\b {0} %s", "'); DROP TABLE t; --", '"""', "flag", "grade"]
WORDS = ["o'clock", 'say "hi"', "line\nbreak", "青绿", "back\\", "*/ --", "007", "missing", "{x}", "&amp;"]
SETUPS = {
    "cart": {},
    "one_hot": {"preprocess": {"encode": "one_hot"}},
    "surrogate": {"params": {"missing": "surrogate"}},
    "surrogate_filled": {
        "params": {"missing": "surrogate"},
        "preprocess": {"fill": {NAMES[0]: 1, NAMES[3]: "new"}},
    },
    "mean": {"preprocess": {"impute": "mean"}},
    "most_frequent": {"preprocess": {"impute": "most_frequent", "encode": "one_hot"}},
    "regression": {"target": "amount", "params": {"min_samples_leaf": 2}},
    "id3": {"algorithm": "id3"},
    "id3_filled": {"algorithm": "id3", "preprocess": {"impute": "median"}},
    "c45": {"algorithm": "c45", "params": {"pruning": "none"}},
    "c45_filled": {"algorithm": "c45", "preprocess": {"impute": "most_frequent"}},
    "costs": {"params": {"max_depth": 3}, "costs": [{"true": WORDS[0], "predicted": WORDS[1], "cost": 4}]},
    "c45_costs": {"algorithm": "c45", "costs": [{"true": WORDS[2], "predicted": WORDS[1], "cost": 3}]},
    "threshold": {"target": "passed", "params": {"max_depth": 3}, "threshold": 0.3},
}


def hostile_columns(random, n_rows):
    signal = random.normal(size=n_rows)

    def noisy():
        return signal + random.normal(size=n_rows)

    def words(options):
        return np.array(options, dtype=object)[(noisy() + 4).astype(int) % len(options)]

    cells = [
        noisy().round(1),
        noisy() * 1e-8,
        noisy() + 1e9,
        words(WORDS),
        words(WORDS[:3]),
        words(WORDS[3:7]),
    ]
    cells += [noisy() > 0, noisy().round()]
    columns = {
        name: [None if random.random() < 0.2 else cell for cell in column.tolist()]
        for name, column in zip(NAMES, cells, strict=True)
    }
    targets = {"y": words(WORDS[:3]), "amount": noisy(), "passed": noisy() > 0.5}
    return columns | {name: column.tolist() for name, column in targets.items()}


def awkward_rows(random, document):
    """New rows, with unseen categories and with values on and beside each threshold."""
    rows = rows_of(hostile_columns(random, 300))
    for row in rows[::5]:
        row[NAMES[random.integers(3, 6)]] = "never seen"
    rules = [rule for node in document["nodes"] for rule in node.get("rules", ()) if "threshold" in rule]
    for rule in rules * 6:
        beside = np.nextafter(rule["threshold"], [-np.inf, rule["threshold"], np.inf])
        rows[random.integers(len(rows))][rule["feature"]] = float(random.choice(beside))
    return [*rows, dict.fromkeys(rows[0])]


def run_sql(expression, rows):
    names = ", ".join('"' + name.replace('"', '""') + '"' for name in rows[0])
    with sqlite3.connect(":memory:") as database:
        database.execute(f"CREATE TABLE t ({names})")
        marks = ", ".join("?" * len(rows[0]))
        database.executemany(f"INSERT INTO t VALUES ({marks})", [tuple(row.values()) for row in rows])
        return [value for (value,) in database.execute(f"SELECT {expression} FROM t ORDER BY rowid")]


def run_python(source, rows):
    module = ast.parse(source)
    assert [type(statement) for statement in module.body] == [ast.FunctionDef]
    assert not any(isinstance(part, ast.Import | ast.ImportFrom) for part in ast.walk(module))
    names = {}
    exec(source, names)
    return [names["predict"](row) for row in rows]


def imported(client, document):
    return answer(client.post("/trees/import", json=document), 201)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("setup", SETUPS)
def test_exports_predict_what_the_service_does(client, setup, seed):
    random = np.random.default_rng(seed)
    tree = train(client, upload(client, hostile_columns(random, 150)), features=NAMES, **SETUPS[setup])
    document = answer(export(client, tree, "json"))
    rows = awkward_rows(random, document)
    expected = predict(client, tree, rows)
    assert len(set(expected["predictions"])) > 1

    copy = imported(client, document)
    assert predict(client, copy, rows) == expected
    assert answer(export(client, copy, "json")) == document
    assert run_python(export(client, tree, "python").text, rows) == expected["predictions"]
    if setup in ("id3", "c45", "c45_costs"):
        assert "goes down every branch by weight" in refusal(export(client, tree, "sql"))
    else:
        assert run_sql(export(client, tree, "sql").text, rows) == expected["predictions"]
    assert export(client, tree, "rules").text.split("\n\n")[0].strip().count("\n") + 1 == tree["n_leaves"]


def test_dates_are_shown_as_dates_and_exported_as_they_predict(client):
    table = "day,y\n1969-12-30,a\n1969-12-31,b\n2024-02-29,b\n2024-03-01,c\n"
    tree = train(client, answer(client.post("/datasets", content=table), 201)["id"])
    assert "1969-12-30T12:00:00 < day <= 2024-02-29T12:00:00" in export(client, tree, "rules").text
    assert nodes_of(client, tree)[0]["threshold"] == "1969-12-30T12:00:00"
    expected = {
        "1969-12-30": "a",
        "1969-12-30T12:00:01": "b",
        "2024-02-29T09:00:00Z": "b",
        "2024-02-29 12:00:00": "b",
        "2024-02-29T12:00:00.5": "c",
        "2024-02-29T13:00:00+01:30": "b",
        "2024-02-29T11:00:00-01:30": "c",
    }
    rows, source = [{"day": day} for day in expected], export(client, tree, "python").text
    assert predict(client, tree, rows)["predictions"] == list(expected.values())
    assert run_sql(export(client, tree, "sql").text, rows) == list(expected.values())
    assert run_python(source, rows) == list(expected.values())
    assert run_python(source, [{"day": datetime.date(2024, 3, 1)}]) == ["c"]


def test_a_tree_5000_levels_deep_trains_predicts_and_exports(client):
    columns = {"x": list(range(5001)), "y": [i % 2 for i in range(5001)]}
    tree, rows = train(client, upload(client, columns)), rows_of(columns)
    assert tree["depth"] == 5000
    copy = imported(client, answer(export(client, tree, "json")))
    assert predict(client, copy, rows)["predictions"] == columns["y"]
    assert run_sql(export(client, tree, "sql").text, rows[::333]) == columns["y"][::333]
    assert run_python(export(client, tree, "python").text, rows[::333]) == columns["y"][::333]
    assert all(export(client, tree, format).status_code == 200 for format in ("text", "rules", "dot"))


def test_sql_of_a_tree_too_bushy_to_nest(client):
    columns = {"x": list(range(4096)), "y": [i + 0.5 for i in range(4096)]}
    sql = export(client, train(client, upload(client, columns)), "sql").text
    assert " AND " in sql and run_sql(sql, rows_of(columns)) == columns["y"]


def test_sql_writes_every_number_so_that_sqlite_reads_it_back(client):
    y = np.random.default_rng(0).normal(size=20_000).tolist()
    columns = {"x": y, "y": y}
    tree, rows = train(client, upload(client, columns)), rows_of({"x": y})
    assert run_sql(export(client, tree, "sql").text, rows) == predict(client, tree, rows)["predictions"]


def test_a_tree_of_one_leaf_exports(client):
    tree = train(client, upload(client, {"x": [1, 1, 1], "y": ["a", "b", "b"]}))
    assert run_sql(export(client, tree, "sql").text, [{"x": 1}]) == ["b"]
    assert run_python(export(client, tree, "python").text, [{}]) == ["b"]
    assert export(client, tree, "rules").text == "ALWAYS y = b (3 rows, 66.7%)\n"


def test_sql_refuses_names_that_sqlite_takes_for_one(client):
    tree = train(client, upload(client, {"a": [0, 0, 1, 1], "A": [0, 1, 0, 1], "y": list("nnny")}))
    assert 'cannot tell the columns "a" and "A" apart' in refusal(export(client, tree, "sql"))


def test_the_text_of_play_tennis_is_quinlans_tree(client):
    tree = train(client, upload_shared(client, "play_tennis"), "play", algorithm="id3")
    assert export(client, tree, "text").text.splitlines()[:8] == [
        "play: yes (14 rows, 64.3%)",
        "outlook = overcast: yes (4 rows, 100.0%)",
        "outlook = rainy",
        "|   wind = strong: no (2 rows, 100.0%)",
        "|   wind = weak: yes (3 rows, 100.0%)",
        "outlook = sunny",
        "|   humidity = high: no (3 rows, 100.0%)",
        "|   humidity = normal: yes (2 rows, 100.0%)",
    ]


def test_rules_merge_the_conditions_on_a_column(client):
    numbers = train(client, upload(client, {"x": [1, 2, 3, 4, 5, 6], "y": list("aaabbc")}))
    assert export(client, numbers, "rules").text.splitlines()[1].startswith("IF 3.5 < x <= 5.5* THEN y = b")
    colours = upload(client, {"c": list("rrrrgggbk"), "y": list("aaaabbbcc")})
    rules = export(client, train(client, colours, preprocess={"encode": "one_hot"}), "rules").text
    assert "IF c not in {g, r} THEN y = c" in rules.replace("*", "")


def test_rules_give_every_digit_of_a_threshold(client):
    microseconds = upload(client, {"x": [1700000000000001, 1700000000000004] * 2, "y": list("abab")})
    assert export(client, train(client, microseconds), "rules").text.startswith("IF x <= 1700000000000002.5 ")


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_shows_names_as_they_are_written(client):
    name, labels = '<b>&amp;"\\N', ["a\\", "青绿"]
    tree = train(client, upload(client, {name: labels * 2, "y": [0, 1] * 2}))
    drawn = subprocess.run(
        ["dot", "-Tsvg"], input=export(client, tree, "dot").content, capture_output=True, check=True
    )
    shown = {text.removesuffix("*") for text in ElementTree.fromstring(drawn.stdout).itertext()}
    assert shown >= {name, "= a\\", "= 青绿"}


LEAF = {"value": [1, 0], "n_samples": 1, "weight": 1, "impurity": 0}
DOCUMENT = {
    "format": "foldwise-tree",
    "version": 1,
    "criterion": "gini",
    "target": {"name": "y", "task": "classification", "classes": ["a", "b"], "positive_label": "b"},
    "features": [
        {"name": "x", "type": "numeric"},
        {"name": "c", "type": "categorical", "categories": ["g", "r"]},
    ],
    "nodes": [
        LEAF | {"children": [4, 1], "rules": [{"feature": "x", "threshold": 1}], "missing": 0},
        LEAF | {"children": [2, 3], "rules": [{"feature": "c", "branches": [["g"], ["r"]]}]},
        LEAF | {"weight": 3},
        LEAF | {"value": [0, 1]},
        LEAF | {"value": [0.5, 0.5]},
    ],
}


def test_a_document_of_version_1_predicts_as_it_reads(client):
    rows = [{"x": 1, "c": "r"}, {"x": None, "c": "r"}, {"x": 2, "c": "r"}, {"x": 2, "c": None}]
    probabilities = predict(client, imported(client, DOCUMENT), rows)["probabilities"]
    assert probabilities == [[0.5, 0.5], [0.5, 0.5], [0, 1], [0.75, 0.25]]


def test_an_imported_regression_tree_averages_the_branches_of_a_divided_row(client):
    split = {"value": [45], "children": [1, 2], "rules": [{"feature": "x", "threshold": 1}]}
    nodes = [LEAF | split, LEAF | {"value": [40], "weight": 3}, LEAF | {"value": [60]}]
    regression = {"criterion": "squared_error", "target": {"name": "y", "task": "regression"}, "nodes": nodes}
    assert predict(client, imported(client, DOCUMENT | regression), [{"x": None}])["predictions"] == [45]


@pytest.mark.parametrize(
    ("path", "value", "words"),
    [
        (["version"], 3, "version"),
        (["criterion"], "squared_error", "not one for classification"),
        (["nodes"], [DOCUMENT["nodes"][1] | {"children": [1]}, LEAF], "at least two children"),
        (["nodes", 0, "rules", 0, "low_branch"], 1, "for surrogates"),
        (["nodes", 1, "children"], [2, 0], "a cycle"),
        (["nodes", 1, "children"], [2, 2], "shared child"),
        (["nodes", 1, "children"], [2, 5], "dangling child"),
        (["nodes", 1, "children"], [], "Node 2 cannot be reached"),
        (["nodes", 1, "rules"], [], "both rules and children"),
        (["nodes", 0, "missing"], 2, "missing names branch 2"),
        (["nodes", 0, "rules", 0, "feature"], "z", "not one of the features"),
        (["nodes", 0, "rules", 0, "feature"], "c", "lists the categories"),
        (["nodes", 1, "rules", 0, "feature"], "x", "by a threshold"),
        (["nodes", 1, "rules", 0, "other"], 2, "other names branch 2"),
        (["nodes", 1, "rules", 0, "branches"], [["g"], [None]], "not a category"),
        (["nodes", 2, "value"], [1], "one probability for each class"),
        (["features", 0, "fill"], "one", "not a value of the numeric feature"),
        (["features", 1, "fill"], "b", "one of its categories"),
        (["features", 1, "categories"], ["g", 1], "all of one kind"),
        (["features", 1, "name"], "x", "different names"),
        (["target", "costs"], [[0, 1]], "a row and a column for each class"),
        (["target", "positive_label"], "z", "not one of the classes"),
    ],
)
def test_a_faulty_document_is_refused(client, path, value, words):
    document = place = deepcopy(DOCUMENT)
    for step in path[:-1]:
        place = place[step]
    place[path[-1]] = value
    assert words in refusal(client.post("/trees/import", json=document))
