"""Postgres's memory and disk settings, in proportion to the machine."""

import os
from pathlib import Path

MB = 2**20


def memory_bytes(root: Path = Path("/")) -> int:
    """The machine's memory, or the tightest limit on any control group that holds this process."""
    if not hasattr(os, "sysconf"):
        # Only Windows lacks sysconf. Other systems avoid psutil, whose import would slow a search.
        import psutil

        return int(psutil.virtual_memory().total)
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else []:
        group = Path(line.split(":", 2)[2].lstrip("/"))
        for level in (group, *group.parents):
            for file in (level / "memory.max", "memory" / level / "memory.limit_in_bytes"):
                path = root / "sys/fs/cgroup" / file
                if os.access(path, os.R_OK) and (limit := path.read_text().strip()).isdecimal():
                    limits.append(int(limit))
    return min(limits)


def sizes(memory: int, free_disk: int) -> dict[str, str]:
    return {
        # More buffers slow every start, and above 8 GB the kernel's cache serves as well.
        "shared_buffers": _between(32, memory // 4, 8192),
        "effective_cache_size": _between(64, memory * 3 // 4, 2**20),
        # Postgres sorts in this memory when a build adds the keys to an index's tables.
        "maintenance_work_mem": _between(32, memory // 4, 4096),
        # Each autovacuum worker would otherwise take all of maintenance_work_mem.
        "autovacuum_work_mem": _between(16, memory // 32, 256),
        "work_mem": _between(4, memory // 128, 128),
        "max_wal_size": _between(256, min(memory // 4, free_disk // 10), 4096),
    }


def _between(least_mb: int, size: int, most_mb: int) -> str:
    return f"{max(least_mb, min(size // MB, most_mb))}MB"
