import pytest

from nearsay.embedded.sizing import MB, memory_bytes, sizes

GB = 1024 * MB


def test_the_settings_are_in_proportion_to_memory_and_disk():
    assert sizes(8 * GB, free_disk=10 * GB) == {
        "shared_buffers": "2048MB",
        "effective_cache_size": "6144MB",
        "maintenance_work_mem": "2048MB",
        "autovacuum_work_mem": "256MB",
        "work_mem": "64MB",
        "max_wal_size": "1024MB",
    }


@pytest.mark.parametrize(("memory", "buffers"), [(64 * MB, "32MB"), (GB, "256MB"), (512 * GB, "8192MB")])
def test_buffers_are_a_quarter_of_memory_within_bounds(memory, buffers):
    assert sizes(memory, free_disk=GB)["shared_buffers"] == buffers


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": 300 * MB, "memory.max": 400 * MB}),
        ("4:memory:/docker/abc", {"memory/memory.limit_in_bytes": 300 * MB}),
    ],
)
def test_the_tightest_control_group_limits_memory(tmp_path, membership, limits):
    assert memory_bytes(tmp_path) > 300 * MB
    files = {"proc/self/cgroup": membership} | {f"sys/fs/cgroup/{name}": n for name, n in limits.items()}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert memory_bytes(tmp_path) == 300 * MB
