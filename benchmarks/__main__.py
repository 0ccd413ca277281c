"""Foldwise over HTTP beside each peer in process: `python -m benchmarks [name ...]`."""

import os
import platform
import sys
from importlib.metadata import version

import psutil

from benchmarks import (
    auto,
    evaluation,
    forests,
    inspection,
    load,
    overload,
    resources,
    searches,
    serving,
    tasks,
    trees,
)
from benchmarks.session import warm_session

PEERS = ["scikit-learn", "pandas", "lightgbm", "xgboost-cpu", "ydf", "rapidstats", "shap", "fairlearn"]
BENCHMARKS = {
    benchmark.__name__: benchmark
    for module in (
        searches,
        trees,
        forests,
        auto,
        evaluation,
        inspection,
        serving,
        resources,
        load,
        overload,
        tasks,
    )
    for benchmark in module.BENCHMARKS
}


def main(names):
    if unknown := set(names) - BENCHMARKS.keys():
        sys.exit(f"No benchmark {min(unknown)}. Choose from: {' '.join(BENCHMARKS)}")
    memory = psutil.virtual_memory().total / 2**30
    print(
        f"{os.cpu_count()} cores, {platform.machine()}, {memory:.0f} GiB, Python {platform.python_version()}"
    )
    print(", ".join(f"{peer} {version(peer)}" for peer in PEERS), end="\n\n")
    print("| work | Foldwise | peer | its time | ratio | target |\n" + "| --- " * 6 + "|")
    with warm_session() as session:
        for name in names or BENCHMARKS:
            try:
                BENCHMARKS[name](session)
            except FileNotFoundError as missing:
                print(f"{name} was skipped: it needs {missing.filename}")


if __name__ == "__main__":
    main(sys.argv[1:])
