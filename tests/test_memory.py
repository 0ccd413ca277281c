import pytest

from foldwise.memory import usable_memory


@pytest.mark.parametrize(
    "files",
    [
        {"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "4096\n"},
        {
            "proc/self/cgroup": "0::/team.slice/foldwise.service\n",
            "sys/fs/cgroup/team.slice/memory.max": "4096\n",
            "sys/fs/cgroup/team.slice/foldwise.service/memory.max": "max\n",
        },
        {
            "proc/self/cgroup": "4:memory:/docker/1f\n1:cpu:/\n",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": "4096",
        },
    ],
    ids=["container", "systemd slice", "container on cgroup v1"],
)
def test_the_limit_of_a_control_group_counts_as_the_memory(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert usable_memory(tmp_path) == 4096
