"""PyCaret in an environment of its own, since it needs older versions of our dependencies."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.race import Timed

PEERS = Path(__file__).parent / "peers"
REQUIREMENTS = PEERS / "pycaret-requirements.txt"
ENVIRONMENT = Path(os.environ.get("BENCH_PYCARET", Path(tempfile.gettempdir()) / "foldwise-bench-pycaret"))
# PyCaret 3.3.2 refuses to run on any later Python.
PYTHON = sys.executable if sys.version_info[:2] == (3, 11) else "python3.11"


def pycaret_python():
    """Create the environment, unless it already holds these requirements."""
    python, installed = ENVIRONMENT / "bin" / "python", ENVIRONMENT / "installed.txt"
    if not installed.exists() or installed.read_text() != REQUIREMENTS.read_text():
        subprocess.run([PYTHON, "-m", "venv", ENVIRONMENT], check=True)
        install = ["install", "--quiet", "--disable-pip-version-check", "--requirement", REQUIREMENTS]
        subprocess.run([python, "-m", "pip", *install], check=True, env=_without_our_modules())
        installed.write_text(REQUIREMENTS.read_text())
    return python


def compare_models(csv, target, task, seed, *only):
    """Time `compare_models` with its defaults, or on the models that `only` names. Gives the best score."""
    command = [
        pycaret_python(),
        PEERS / "pycaret_compare.py",
        Path(csv).resolve(),
        target,
        task,
        str(seed),
        *only,
    ]
    # PyCaret writes a log into the working directory.
    with tempfile.TemporaryDirectory() as folder:
        finished = subprocess.run(
            command, cwd=folder, env=_without_our_modules(), stdout=subprocess.PIPE, check=True
        )
    return Timed(*json.loads(finished.stdout.splitlines()[-1]))


def _without_our_modules():
    return {
        name: value for name, value in os.environ.items() if not name.startswith(("PYTHONPATH", "NUMBA_"))
    }
