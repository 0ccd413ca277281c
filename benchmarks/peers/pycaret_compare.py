"""Print the seconds that `compare_models` takes, without imports and `setup`, and its best model's score."""

import importlib
import json
import sys
import time

import pandas as pd

csv, target, task, seed, *only = sys.argv[1:]
pycaret = importlib.import_module(f"pycaret.{task}")
frame = pd.read_csv(csv).drop(columns="Id", errors="ignore")
pycaret.setup(frame, target=target, session_id=int(seed), verbose=False)
started = time.perf_counter()
pycaret.compare_models(include=only or None, verbose=False)
seconds = time.perf_counter() - started
score = pycaret.pull().iloc[0]["Accuracy" if task == "classification" else "RMSE"]
print(json.dumps([seconds, float(score)]))
