import pickle
import subprocess
import sys

from foldwise.kernel_cache import record_checksums, remove_damaged_files, source_digest
from tests.servers import environment

SOURCES = {
    "domain/loop.py": "from foldwise.domain.jit import kernel\nfrom foldwise.domain.parts import (\na)\n",
    "domain/jit.py": "from numba import njit\n",
    "domain/parts/a.py": "from foldwise.domain.constants import SIZE\n",
    "domain/constants.py": "SIZE = 1\n",
    "domain/report.py": "from foldwise.domain.loop import run\n",
}


def test_an_edit_gives_a_new_cache_only_if_kernels_depend_on_the_file(tmp_path):
    for name, text in SOURCES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    for name, text in SOURCES.items():
        before = source_digest(tmp_path)
        (tmp_path / name).write_text(f"{text}# edited\n")
        assert (source_digest(tmp_path) == before) == (name == "domain/report.py"), name


def test_damaged_files_are_removed_and_sound_ones_stay(tmp_path):
    code = pickle.dumps(b"machine code")
    for name in "sound.nbc", "flipped.nbc", "emptied.nbi", "grown.nbi":
        (tmp_path / name).write_bytes(code)
    record_checksums(tmp_path)
    changes = {
        "flipped.nbc": code.replace(b"machine", b"machinf"),
        "emptied.nbi": b"",
        "grown.nbi": code + code,
        "new.nbc": code,
        "new_but_cut.nbi": code + code[:-3],
    }
    for name, content in changes.items():
        (tmp_path / name).write_bytes(content)
    remove_damaged_files(tmp_path)
    assert {path.name for path in tmp_path.glob("*.nb?")} == {"sound.nbc", "grown.nbi", "new.nbc"}


def test_a_cache_folder_that_cannot_be_written_is_named_at_start(tmp_path):
    (tmp_path / "file").touch()
    settings = environment(cache_dir=tmp_path / "file", database_url=f"sqlite:///{tmp_path}/unused.db")
    command = [sys.executable, "-m", "foldwise", "serve", "--port=0"]
    ended = subprocess.run(command, env=settings, capture_output=True, text=True, timeout=120)
    assert ended.returncode == 1
    assert str(tmp_path / "file") in ended.stderr and "FOLDWISE_CACHE_DIR" in ended.stderr
