"""However a table was saved, it grows the tree of the clean file and gets the same predictions from it."""

import pytest

from tests.calls import answer, export, train, upload_shared
from tests.ingest.forms import FRAME_FORMS, TEXT_FORMS, rows_of, written
from tests.tables import shared_frame


@pytest.fixture(scope="module", params=[("titanic", "Survived"), ("watermelon3", "好瓜")], ids=lambda p: p[0])
def clean(request, client):
    name, target = request.param
    return name, target, train(client, upload_shared(client, name), target)


def predictions(client, tree, content):
    files = {"file": ("table", content)}
    return answer(client.post(f"/trees/{tree['id']}/predict?format=json", files=files))["probabilities"]


@pytest.mark.parametrize("form", [*TEXT_FORMS, *FRAME_FORMS])
def test_the_same_tree_and_predictions(client, clean, form):
    name, target, expected = clean
    content = TEXT_FORMS[form](rows_of(name)) if form in TEXT_FORMS else FRAME_FORMS[form](shared_frame(name))
    tree = train(client, answer(client.post("/datasets", content=content), 201)["id"], target)
    assert answer(export(client, tree, "json")) == answer(export(client, expected, "json"))
    assert predictions(client, tree, content) == predictions(client, expected, written(rows_of(name)))
