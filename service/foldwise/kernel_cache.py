"""The folder in which Numba keeps compiled kernels: where it is, and whether it can be trusted."""

import hashlib
import io
import json
import os
import pickle
import re
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from foldwise.domain.core.errors import FoldwiseError

_USES_NUMBA = re.compile(rb"\bjit import |^(from|import) numba", re.MULTILINE)
_IMPORT = re.compile(rb"^from foldwise\.([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
_CHECKSUMS = "checksums.json"


def choose_kernel_cache() -> None:
    """Name the folder after the kernels' source, because Numba misses an edit to any file but their own."""
    root = Path(os.environ.get("FOLDWISE_CACHE_DIR") or user_cache_path("foldwise"))
    os.environ["NUMBA_CACHE_DIR"] = str(root / "kernels" / source_digest(Path(__file__).parent))


def kernel_cache_folder() -> Path:
    return Path(os.environ["NUMBA_CACHE_DIR"])


def source_digest(package: Path) -> str:
    """A hash of the files that define kernels, and of all that they import, directly or not."""
    sources = {path: path.read_bytes() for path in (package / "domain").rglob("*.py")}
    pending = [path for path, source in sources.items() if _USES_NUMBA.search(source)]
    needed = set()
    while pending:
        path = pending.pop()
        if path in sources and path not in needed:
            needed.add(path)
            pending.extend(_imported_files(package, sources[path]))
    return hashlib.sha256(b"".join(sources[path] for path in sorted(needed))).hexdigest()[:16]


def _imported_files(package: Path, source: bytes) -> Iterator[Path]:
    """Every file that an import may mean. Not all of them exist."""
    for module, names in _IMPORT.findall(source):
        folder = package.joinpath(*module.decode().split("."))
        yield folder.with_suffix(".py")
        if folder.is_dir():
            yield from (folder / f"{name}.py" for name in ["__init__", *re.findall(r"\w+", names.decode())])


def check_writable(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise FoldwiseError(
            f"The folder for compiled kernels, {folder}, cannot be written: {error.strerror}. "
            "Set FOLDWISE_CACHE_DIR to one that can."
        ) from None


def record_checksums(folder: Path) -> None:
    """Call this after compiling. Damaged machine code could otherwise only be found by running it."""
    checksums = {
        str(path.relative_to(folder)): zlib.crc32(content) for path, content in _cached_files(folder)
    }
    if checksums != _recorded_checksums(folder):
        (folder / _CHECKSUMS).write_text(json.dumps(checksums))


def is_filled(folder: Path) -> bool:
    """Whether all kernels have been compiled into the folder, so that they only need to be loaded."""
    return (folder / _CHECKSUMS).exists()


def remove_damaged_files(folder: Path) -> list[Path]:
    """Numba compiles a kernel again if its file is missing, but fails if the file is damaged."""
    recorded = _recorded_checksums(folder)
    damaged = []
    for path, content in _cached_files(folder):
        checksum = recorded.get(str(path.relative_to(folder)))
        if zlib.crc32(content) == checksum:
            continue
        # An index rightly changes when its kernel is compiled for more types. Compiled code does not.
        if (path.suffix == ".nbc" and checksum is not None) or not _can_be_unpickled(content):
            path.unlink(missing_ok=True)
            damaged.append(path)
    return damaged


def _cached_files(folder: Path) -> Iterator[tuple[Path, bytes]]:
    for path in folder.rglob("*.nb[ci]"):
        # Another process may be removing it.
        with suppress(FileNotFoundError):
            yield path, path.read_bytes()


def _recorded_checksums(folder: Path) -> dict[str, int]:
    try:
        return dict(json.loads((folder / _CHECKSUMS).read_bytes()))
    except (OSError, ValueError):
        return {}


def _can_be_unpickled(content: bytes) -> bool:
    """Numba's files are one pickle, or two in a row. Numba itself loads them in the same way."""
    stream = io.BytesIO(content)
    try:
        pickle.load(stream)
        if stream.tell() < len(content):
            pickle.load(stream)
    except Exception:
        return False
    return True
