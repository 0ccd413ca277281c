"""Where compiled kernels are kept."""

import hashlib
import os
from pathlib import Path

from platformdirs import user_cache_path


def choose_kernel_cache() -> None:
    """Name the cache after the kernels' source, because Numba misses an edit to a callee in another file."""
    sources = (path.read_bytes() for path in sorted((Path(__file__).parent / "domain").rglob("*.py")))
    digest = hashlib.sha256(b"".join(source for source in sources if b"@kernel" in source)).hexdigest()
    root = Path(os.environ.get("FOLDWISE_CACHE_DIR") or user_cache_path("foldwise"))
    os.environ["NUMBA_CACHE_DIR"] = str(root / "kernels" / digest[:16])
