"""Load LightGBM when it is first needed, so that all else works on a system where it cannot load."""

from typing import Any

from foldwise.domain.core.errors import InvalidInput

# LightGBM keeps one thread count for the whole process and sizes its buffers by it, so two calls with
# different counts can corrupt memory. Every call therefore uses one thread, and we run calls side by side.
ONE_QUIET_THREAD = {"num_threads": 1, "verbosity": -1}


def load_lightgbm() -> Any:
    try:
        import lightgbm
    except OSError as error:
        raise InvalidInput(
            "lightgbm needs the OpenMP library, which the server could not load. Install the system package "
            "libgomp1 (Debian, Ubuntu), libgomp (Fedora, Alpine) or libomp (Homebrew)."
        ) from error
    return lightgbm
