"""What a user would write in place of `foldwise evaluate`: FILE TARGET DEPTHS SEED. Prints the best score."""

import sys

import pandas as pd
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

file, target, depths, seed = sys.argv[1:]
frame = pd.read_csv(file)
folds = StratifiedKFold(10, shuffle=True, random_state=int(seed))
grid = {"max_depth": [int(depth) for depth in depths.split(",")]}
# A search this small ends before more processes could start, so it uses one.
search = GridSearchCV(DecisionTreeClassifier(random_state=0), grid, cv=folds)
print(search.fit(frame.drop(columns=target), frame[target]).best_score_)
