"""Put a job's JSON result into sentences and a table, for the report and the terminal."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from foldwise.domain.core.errors import quoted
from foldwise.domain.core.figures import apart_from, bounds, counted, number, span

ResultJson: TypeAlias = Mapping[str, Any]

_METHODS = {
    "test_set": "The estimate is from rows that were set aside first; the constant's, from {folds}.",
    "nested_cv": "The estimate is from nested cross-validation, so no row both picked and scored a winner.",
    "bias_corrected": "The estimate is the winner's score on {folds}, corrected for trying {candidates}.",
    "all_rows": "The estimate is from all the rows, and holds only if the model did not learn from them.",
    "resampling": "The estimate is from the held-out rows of {folds}.",
}
_USUAL_THRESHOLD = 0.5
_VERDICTS = {"good": "Good fit", "overfit": "Overfitted", "underfit": "Underfitted", "no_signal": "No signal"}


def headline(result: ResultJson) -> str:
    estimate = result["estimate"]
    metric = estimate["metric"]
    baseline = result["baseline"]["metrics"][metric]
    if estimate["value"] is None:
        return f"No estimate can be given, because {metric} is undefined on these rows."
    interval = f" (95% interval {span(estimate['ci'])})" if estimate["ci"] else ""
    comparison = "" if baseline is None else f", against {number(baseline)} for the best constant guess"
    return f"On new rows, expect {metric} of {number(estimate['value'])}{interval}{comparison}."


def method_note(result: ResultJson) -> str:
    if result["estimate"]["value"] is None:
        return ""
    return _METHODS[result["estimate"]["method"]].format(
        folds=counted(result["n_folds"], "fold"), candidates=counted(result["n_candidates"], "candidate")
    )


def decision_note(result: ResultJson, request: ResultJson) -> str:
    """Say how the model turns a probability into a class, unless it does so in the usual way."""
    sentences = []
    if request.get("calibrate"):
        sentences.append("The probabilities are calibrated, within each training part.")
    threshold = result.get("threshold")
    if threshold is not None and (threshold != _USUAL_THRESHOLD or request.get("threshold") == "auto"):
        reason = ""
        if request.get("threshold") == "auto":
            reason = f", which was chosen for the best {request['threshold_metric']} within the training rows"
        elif request.get("costs"):
            reason = ", as the costs imply"
        positive = quoted(result["positive_label"])
        sentences.append(f"A row is called {positive} from a score of {number(threshold)}{reason}.")
    return " ".join(sentences)


def verdict_title(diagnosis: ResultJson) -> str:
    return _VERDICTS[diagnosis["verdict"]]


def requirement_note(requirement: ResultJson) -> str:
    """Give a sentence such as `accuracy must be at least 0.8, and is 0.815`."""
    limits = requirement["min"], requirement["max"]
    subject, values = requirement["metric"], [requirement["value"]]
    if requirement["on"] == "ci":
        subject, values = f"the interval of {subject}", requirement["ci"] or [None]
    found = " to ".join(apart_from(value, limits) for value in values)
    link = "and" if requirement["passed"] else "but"
    return f"{subject} must be {bounds(*limits)}, {link} is {found}."


def score_table(result: ResultJson) -> list[list[str]]:
    """Tabulate the winner's metrics. The first row is the header."""
    best = result["best"]["metrics"]
    columns = {
        "test set": result["test"] and result["test"]["metrics"],
        "nested": result["nested"] and result["nested"]["metrics"],
        "folds": {name: summary["mean"] for name, summary in best.items()},
        "training": {name: summary["train_mean"] for name, summary in best.items()},
        "constant": result["baseline"]["metrics"],
    }
    shown = {
        title: values
        for title, values in columns.items()
        if values and any(value is not None for value in values.values())
    }
    rows = ([name, *_cells([values[name] for values in shown.values()])] for name in best)
    return [["metric", *shown], *rows]


def leaderboard_table(result: ResultJson) -> list[list[str]]:
    """Tabulate the algorithms. The first row is the header."""
    standings = {True: "tied", False: "worse", None: ""}
    rows = [
        [
            row["algorithm"],
            number(row["estimate"]["value"]),
            span(row["estimate"]["ci"]),
            "failed" if row["error"] else standings[row["tied_with_best"]] if place else "winner",
            f"{row['seconds']:.2f}",
        ]
        for place, row in enumerate(result["leaderboard"])
    ]
    return [["algorithm", result["estimate"]["metric"], "95% interval", "result", "seconds"], *rows]


def readable_tree_note(result: ResultJson) -> str:
    """Say what the best single tree gives up, if it was stored and did not win."""
    winner, *others = result["leaderboard"]
    tree = next((row for row in others if row["model_id"] and row["difference"]), None)
    if tree is None:
        return ""
    lower, upper = tree["difference"]["ci"] or (None, None)
    interval = "" if lower is None else f" (95% interval {number(lower)} to {number(upper)})"
    verdict = "which could be chance" if tree["tied_with_best"] else "which is more than chance"
    return (
        f"Against {winner['algorithm']}, the best single tree, which can be read, changes "
        f"{result['estimate']['metric']} by {number(tree['difference']['value'])}{interval}, {verdict}."
    )


def _cells(values: list[float | None]) -> list[str]:
    """Format one row. A rounding error, such as a constant's R² of 1e-16, is shown as 0."""
    noise = 1e-14 * max(abs(value or 0) for value in values) if values else 0
    return [number(0 if value and abs(value) < noise else value) for value in values]
