"""Predict with a stored tree."""

from foldwise.domain.trees.prediction.predict import predict
from foldwise.domain.trees.tree import Tree
from foldwise.ingest.inputs import InputReader
from foldwise.jobs.tree_record import TREE_BLOB
from foldwise.render.explanations import explain
from foldwise.usecases import jobs
from foldwise.usecases.prediction import Answer, Ask, read_inputs
from foldwise.usecases.service import Service


def reader_for(tree: Tree) -> InputReader:
    """Columns that the tree never tests are ignored like any other extra column."""
    tested = [tree.features[position] for position in tree.tested]
    return InputReader(tested, {feature.name for feature in tested})


class Predictor:
    def __init__(self, stored: bytes) -> None:
        self.tree = Tree.from_bytes(stored)
        self.reader = reader_for(self.tree)
        # A kernel compiles on its first call. That must happen here, in a thread, and not in the event loop.
        blank = dict.fromkeys(feature.name for feature in self.tree.features)
        predict(self.tree, self.reader.from_rows([blank]).table)

    def answer(self, service: Service, ask: Ask) -> Answer:
        inputs = read_inputs(service, self.reader, ask)
        paths = explain(self.tree, inputs.table) if ask.explain else None
        predictions = predict(self.tree, inputs.table, threads=service.settings.threads)
        return Answer(self.tree.target, predictions, inputs, paths)


async def load_predictor(service: Service, id: str) -> Predictor:
    return await jobs.decoded_blob(service, "tree", id, TREE_BLOB, Predictor)
