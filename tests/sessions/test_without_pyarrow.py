import subprocess
import sys

_CODE = """
import sys
sys.modules["pyarrow"] = None
import pandas as pd, trodden

times = pd.to_datetime(["2025-01-01 10:00", "2025-01-01 10:01", None]).tz_localize("Asia/Tokyo")
pages = pd.Categorical(["/a", "/b", None])
table = pd.DataFrame({"user": pd.array([7, 7, None], "Int64"), "time": times, "page": pages})
sessions = trodden.Sessions.from_frame(table.assign(plan=["pro", None, "free"]))
print(sessions.filter("plan=pro").to_lists(), sessions.views["time"][0])
"""


def test_a_pandas_table_needs_no_pyarrow():
    done = subprocess.run([sys.executable, "-c", _CODE], capture_output=True, text=True, check=False)
    assert done.stdout == "[['/a', '/b']] 2025-01-01 01:00:00+00:00\n", done.stderr
