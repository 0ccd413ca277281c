"""Write tables.csv, and the answers of Weka and rpart in weka.json and rpart.json.

Install Debian's `weka`, `default-jdk-headless` and `r-cran-rpart`, and run this from the repository's root:

    python -m tests.domain.trees.references.make

The committed answers are from Weka 3.6.14 and rpart 4.1.19.
"""

import json
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from tests.domain.trees.references.cases import CLASSIFICATION, FOLDER, REGRESSION, frame_of

WEKA_JAR = "/usr/share/java/weka.jar"


def made_up_table(n_rows=300):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "colour": random.choice(["blue", "green", "red"], n_rows),
            "size": random.choice(["huge", "large", "medium", "small"], n_rows, p=[0.1, 0.3, 0.4, 0.2]),
            "town": random.choice(list("abcdef"), n_rows),
            "owner": random.choice(["no", "yes"], n_rows),
            "age": random.integers(18, 80, n_rows),
            "income": random.lognormal(3, 0.5, n_rows).round(1),
            "visits": random.integers(0, 6, n_rows),
        }
    )
    signal = (
        1.5 * table["town"].isin(["b", "e"])
        + (table["colour"] == "red") * np.where(table["owner"] == "yes", 2, -1)
        + table["age"] / 25
        + np.log(table["income"]) * (table["size"] != "small") / 2
        + random.normal(0, 0.6, n_rows)
    )
    for name in ("colour", "town", "age", "income"):
        table[f"{name}_gaps"] = table[name].mask(random.random(n_rows) < 0.12)
    return table.assign(
        count=random.integers(1, 5, n_rows),
        weight=random.uniform(0.001, 0.006, n_rows).round(5),
        two_classes=np.where(signal > signal.median(), "good", "bad"),
        three_classes=pd.qcut(signal, 3, ["low", "middle", "high"]),
        amount=signal.round(2),
    )


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def arff(frame):
    """Weka reads every weight as a count, so weights that are not whole are scaled to a mean of 1."""
    weights = frame.get("w", pd.Series(1, frame.index))
    if weights.dtype.kind == "f":
        weights = weights / weights.mean()
    frame = frame.drop(columns="w", errors="ignore").astype({"y": str})
    lines = ["@relation table"]
    for name, cells in frame.items():
        kind = (
            "numeric" if cells.dtype.kind in "if" else "{" + ",".join(sorted(cells.dropna().unique())) + "}"
        )
        lines.append(f"@attribute '{name}' {kind}")
    rows = frame.to_csv(header=False, index=False, na_rep="?").splitlines()
    return "\n".join([*lines, "@data", *(f"{row},{{{w}}}" for row, w in zip(rows, weights, strict=True)), ""])


def weka(folder, case, classifier, *options):
    path = folder / "table.arff"
    path.write_text(arff(frame_of(case)))
    arguments = path, f"weka.classifiers.trees.{classifier}", *options
    predictions, *lines = run("java", "-cp", f"{WEKA_JAR}:{folder}", "WekaTree", *arguments).splitlines()
    branches = [line for line in lines if any(test in line for test in (" = ", " <= ", " > "))]
    return {"predictions": predictions, "branches": branches}


def rpart(folder, case):
    frame = frame_of(case)
    frame.assign(w=frame.get("w", 1)).to_csv(folder / "table.csv", index=False)
    method = "anova" if case in REGRESSION else "class"
    run("Rscript", FOLDER / "rpart_tree.R", folder / "table.csv", method, folder)

    def lines(name):
        return (folder / name).read_text().replace('"', "").splitlines()

    return {
        "nodes": lines("nodes.csv"),
        "root_rules": lines("root_rules.csv"),
        "leaves": " ".join(lines("leaves.csv")[1:]),
    }


def main():
    made_up_table().to_csv(FOLDER / "tables.csv", index=False)
    with TemporaryDirectory() as name:
        folder = Path(name)
        run("javac", "-cp", WEKA_JAR, "-d", folder, FOLDER / "WekaTree.java")
        answers = {
            "weka": {
                "id3": weka(folder, "categories", "Id3"),
                "error_based": {case: weka(folder, case, "J48") for case in CLASSIFICATION},
                "none": {case: weka(folder, case, "J48", "-U") for case in CLASSIFICATION},
            },
            "rpart": {case: rpart(folder, case) for case in CLASSIFICATION + REGRESSION},
        }
    for program, content in answers.items():
        (FOLDER / f"{program}.json").write_text(json.dumps(content, indent=1) + "\n")


if __name__ == "__main__":
    main()
