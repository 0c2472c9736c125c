import signal
import subprocess
import sys

KILLED_ADD = """
import os, signal, sys, threading
from trodden import add
calls = iter(range(int(sys.argv[1])))
def die(frame, event, function):
    if event == "c_call" and function.__name__ in ("write", "fsync", "replace", "unlink", "mkdir", "open"):
        place = frame.f_code.co_filename
        is_path = "pathlib" in place and getattr(function, "__module__", None) == "posix"
        if is_path or place.endswith("disk.py"):
            next(calls, None) is None and os.kill(os.getpid(), signal.SIGKILL)
threading.setprofile(die), sys.setprofile(die)
add(*sys.argv[2:])
"""


def add_killed(operations, store, log):
    """Add in another process, which is killed after so many file operations. Say whether it was."""
    ended = subprocess.run([sys.executable, "-c", KILLED_ADD, str(operations), store, log], check=False)
    assert ended.returncode in (0, -signal.SIGKILL)
    return ended.returncode != 0
