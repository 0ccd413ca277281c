"""What the pages call a job and its algorithm."""

from collections.abc import Mapping
from typing import Any

from foldwise.domain.core.errors import listed
from foldwise.render.conditions import one_line


def job_title(request: Mapping[str, Any]) -> str:
    return one_line(request.get("name") or f"Predicting {request['target']}")


def algorithm_label(request: Mapping[str, Any], result: Mapping[str, Any] | None) -> str:
    """Name the algorithm that won or, while there is no result, those that the job tries."""
    if result is not None:
        return str(result["best"]["params"].get("algorithm", request["algorithm"]))
    grid = request.get("grid") or {}
    grids = grid if isinstance(grid, list) else [grid]
    tried = (str(name) for each in grids for name in each.get("algorithm", [request["algorithm"]]))
    return listed(dict.fromkeys(tried), most=3)
