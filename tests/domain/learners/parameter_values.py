"""For every parameter of every learner, values other than its default.

A dict stands for several parameters that must be given together. An empty list marks a parameter that has no
other value here.
"""

from foldwise.domain.core.limits import Limits
from foldwise.domain.learners.registry import LEARNERS
from foldwise.domain.learners.sklearn.ensembles import SklearnForestLearner
from foldwise.domain.learners.sklearn.learner import WITHHELD, SklearnLearner

QUICK = {"random_forest": {"n_estimators": 3}, "gradient_boosting": {"n_estimators": 3}}
QUICK["lightgbm"] = {"n_estimators": 4, "min_child_samples": 4, "min_data_per_group": 3}

_TREE = {
    "algorithm": [],
    "criterion": ["entropy", "gain_ratio", "gini"],
    "max_depth": [1, 3],
    "min_samples_split": [12, 0.3],
    "min_samples_leaf": [4, 0.1],
    "min_impurity_decrease": [0.02],
    "max_leaf_nodes": [3],
    "class_weight": ["balanced"],
    "quantiles": [2],
    "missing": ["surrogate"],
    "pruning": ["none", "error_based", "cost_complexity", "reduced_error", "chi_square"],
    "ccp_alpha": [0.02, "cv_1se"],
    "confidence": [{"pruning": "error_based", "confidence": 0.01}],
    "validation_fraction": [{"pruning": "reduced_error", "validation_fraction": 0.5}],
    "validation_rows": [{"pruning": "reduced_error", "validation_rows": list(range(20))}],
    "significance": [{"pruning": "chi_square", "significance": 0.001}],
}
_ENSEMBLE = {
    "n_estimators": [1, 5],
    "max_depth": [1, 2],
    "min_samples_split": [12],
    "min_samples_leaf": [6],
    "min_weight_fraction_leaf": [0.2],
    "max_features": [1, 0.7],
    "max_leaf_nodes": [3],
    "min_impurity_decrease": [0.02],
    "ccp_alpha": [0.02],
    "random_state": [1],
}
_LINEAR = {"fit_intercept": [False], "tol": [0.1]}

VALUES = {
    "cart": _TREE,
    "id3": _TREE,
    "c45": _TREE,
    "linear_regression": _LINEAR | {"positive": [True]},
    "ridge": _LINEAR
    | {
        "alpha": [30],
        "max_iter": [{"solver": "lsqr", "max_iter": 1}],
        "solver": ["svd"],
        "positive": [True],
        "class_weight": ["balanced"],
        "random_state": [1],
    },
    "logistic_regression": _LINEAR
    | {
        "C": [0.01, 100],
        # Only scikit-learn 1.10 and later have it.
        "alpha": [],
        "penalty": [],
        "l1_ratio": [{"solver": "saga", "l1_ratio": 0.5}],
        "dual": [{"solver": "liblinear", "dual": True}],
        "intercept_scaling": [{"solver": "liblinear", "intercept_scaling": 0.1}],
        "class_weight": ["balanced"],
        "random_state": [1],
        "solver": ["newton-cg"],
        "max_iter": [2],
    },
    "knn": {
        "n_neighbors": [1, 9],
        "weights": ["distance"],
        "algorithm": ["brute"],
        "leaf_size": [2],
        "p": [1],
        "metric": ["chebyshev"],
        "metric_params": [],
    },
    "naive_bayes": {"priors": [[0.9, 0.1]], "var_smoothing": [0.1]},
    "svm": {
        "C": [0.1],
        "kernel": ["linear"],
        "degree": [{"kernel": "poly", "degree": 2}],
        "gamma": ["auto", 2.0],
        "coef0": [{"kernel": "sigmoid", "coef0": 0.5}],
        "shrinking": [False],
        "tol": [0.5],
        "epsilon": [0.5],
        "class_weight": ["balanced"],
        "max_iter": [5],
        "decision_function_shape": ["ovo"],
        "break_ties": [True],
        "random_state": [1],
    },
    "random_forest": _ENSEMBLE
    | {
        "criterion": ["entropy", "absolute_error", "poisson"],
        "bootstrap": [False],
        "oob_score": [],
        "class_weight": ["balanced", "balanced_subsample"],
        "max_samples": [0.5],
        "monotonic_cst": [[1, -1, 0]],
    },
    "gradient_boosting": _ENSEMBLE
    | {
        "loss": ["exponential", "huber"],
        "learning_rate": [0.5],
        "subsample": [0.5],
        "criterion": [],
        "init": ["zero"],
        "alpha": [{"loss": "quantile", "alpha": 0.2}],
        "validation_fraction": [{"n_iter_no_change": 1, "validation_fraction": 0.3}],
        "n_iter_no_change": [1],
        "tol": [{"n_iter_no_change": 1, "tol": 10.0}],
    },
    "lightgbm": {
        "boosting_type": ["dart", {"boosting_type": "rf", "colsample_bytree": 0.7}],
        "n_estimators": [1, 7, "auto", {"boosting_type": "dart", "n_estimators": 12}],
        "learning_rate": [0.5],
        "num_leaves": [2],
        "max_depth": [2],
        "objective": ["regression_l1", "poisson", "huber"],
        "class_weight": ["balanced"],
        "min_split_gain": [2],
        "min_child_weight": [3],
        "min_child_samples": [15, 50],
        "subsample": [{"subsample": 0.5, "subsample_freq": 1}],
        "subsample_freq": [{"subsample": 0.5, "subsample_freq": 2}],
        "subsample_for_bin": [30],
        "colsample_bytree": [0.5],
        "reg_alpha": [1],
        "reg_lambda": [5],
        "random_state": [{"colsample_bytree": 0.5, "random_state": 1}],
        "importance_type": ["split"],
        "data_sample_strategy": [{"data_sample_strategy": "goss", "learning_rate": 0.5}],
        "extra_trees": [True],
        "colsample_bynode": [0.5],
        "path_smooth": [5],
        "max_delta_step": [0.1],
        "max_bin": [4],
        "min_data_in_bin": [10],
        "cat_smooth": [{"max_cat_to_onehot": 1, "cat_smooth": 1}],
        "cat_l2": [{"max_cat_to_onehot": 1, "cat_l2": 0}],
        "min_data_per_group": [{"max_cat_to_onehot": 1, "min_data_per_group": 30}],
        "max_cat_threshold": [{"max_cat_to_onehot": 1, "max_cat_threshold": 1}],
        "max_cat_to_onehot": [1],
        "monotone_constraints": [[-1, 1, 0]],
        "is_unbalance": [True],
        "scale_pos_weight": [3],
        "alpha": [{"objective": "quantile", "alpha": 0.2}],
        "tweedie_variance_power": [{"objective": "tweedie", "tweedie_variance_power": 1.1}],
    },
    "dummy": {
        "strategy": ["most_frequent", "stratified", "uniform", "median"],
        "constant": [{"strategy": "constant", "constant": 1}],
        "quantile": [{"strategy": "quantile", "quantile": 0.2}],
        "random_state": [{"strategy": "uniform", "random_state": 1}],
    },
}


def scikit_learn_of(name):
    """Our forest takes the parameters of scikit-learn's."""
    return SklearnForestLearner() if name == "random_forest" else LEARNERS[name]


def parameter_names(name, task):
    learner = scikit_learn_of(name)
    if isinstance(learner, SklearnLearner):
        return learner.new_estimator({}, task).get_params().keys() - WITHHELD
    return learner.describe(learner.resolve({}, task, Limits())).keys()
