"""Point numba at the kernels that were compiled into the image. Python runs `adopt` as it starts.

numba reuses machine code only on the exact CPU model that it was made for, and a node's is rarely the
builder's. So the image's kernels are made for levels of x86-64, and each container asks for its own level.
"""

import os
from contextlib import suppress

FOLDER = "/opt/dgse/kernels"

# What each level needs, as /proc/cpuinfo spells it, from the highest level down.
_V2 = {"cx16", "lahf_lm", "pni", "popcnt", "sse4_1", "sse4_2", "ssse3"}
_V3 = _V2 | {"abm", "avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "movbe", "xsave"}
_V4 = _V3 | {"avx512bw", "avx512cd", "avx512dq", "avx512f", "avx512vl"}
LEVELS = {"x86-64-v4": _V4, "x86-64-v3": _V3}


def cpu_flags() -> set[str]:
    with open("/proc/cpuinfo") as lines:
        return next((set(line.split()) for line in lines if line.startswith("flags")), set())


def settings_for(flags: set[str]) -> dict[str, str]:
    """numba's settings for the highest level that such a CPU runs. An older CPU compiles for itself."""
    level = next((level for level, needed in LEVELS.items() if needed <= flags), None)
    return {"NUMBA_CPU_NAME": level, "NUMBA_CPU_FEATURES": ""} if level else {}


def adopt(shipped: str = FOLDER) -> None:
    if "NUMBA_CPU_NAME" in os.environ:  # by the user's choice, or by the parent process
        return
    # Without the copy, numba compiles as usual.
    with suppress(OSError):
        os.environ.update(settings_for(cpu_flags()))
        cache = os.environ.get("NUMBA_CACHE_DIR")
        if cache and not os.path.exists(cache):
            _copy_whole(shipped, cache)


def _copy_whole(shipped: str, cache: str) -> None:
    """numba will not read a cache that it cannot write to, and no process may see half a copy."""
    import shutil

    draft = f"{cache}.{os.getpid()}"
    try:
        os.rename(shutil.copytree(shipped, draft), cache)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
