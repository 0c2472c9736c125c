"""Compiled loops come back from the disk without the compiler."""

import os
import subprocess
import sys

SCRIPT = """
import sys
import numpy as np
from trodden.kernels import kernel

@kernel
def logarithms(count):
    return np.log2(np.arange(1, count + 1))

print(logarithms(4)[-1], "numba.np.linalg" in sys.modules)
"""


def test_a_second_run_loads_no_compiler(tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    runs = [subprocess.check_output([sys.executable, script], env=environment, text=True) for _ in range(2)]
    assert runs == ["2.0 True\n", "2.0 False\n"]
