"""How much more memory this process may take."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil


def require_memory(n_bytes: int, task: str, advice: str) -> None:
    """Refuse a task that would not fit, before the operating system kills the process for it."""
    available = available_memory()
    if n_bytes > available:
        raise ValueError(
            f"{task} needs about {n_bytes / 1e9:,.1f} GB of memory, but only {available / 1e9:,.1f} GB "
            f"is available. {advice}"
        )


def available_memory() -> int:
    """Bytes left on the machine, or under the limit of a container or batch job if that is less."""
    process = psutil.Process()
    used = process.memory_info()
    room = [psutil.virtual_memory().available, *(limit - used.rss for limit in cgroup_limits())]
    if psutil.LINUX:
        address_space, _ = process.rlimit(psutil.RLIMIT_AS)
        if address_space != psutil.RLIM_INFINITY:
            room.append(address_space - used.vms)
    return max(0, min(room))


def cgroup_limits(root: Path = Path("/")) -> Iterator[int]:
    """The memory limits of this process's control group and of the groups above it."""
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            mount, file = "sys/fs/cgroup", "memory.max"
        elif "memory" in controllers.split(","):
            mount, file = "sys/fs/cgroup/memory", "memory.limit_in_bytes"
        else:
            continue
        group = PurePosixPath(path.lstrip("/"))
        for folder in (group, *group.parents):
            limit = _read(root / mount / folder / file).strip()
            if limit.isdecimal():
                yield int(limit)


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
