"""List the views that Trodden misses or invents: `python -m benchmarks.accuracy [SITE...]`."""

import sys

from benchmarks.accuracy.scoring import recorded_sites, score

for site in sys.argv[1:] or recorded_sites():
    result = score(site)
    print(f"\n{site}: people {result.people_error:+.1%}, page views {result.views_error:+.1%}")
    for view in result.missed.iter_rows(named=True):
        print("  missed    {time:%d/%b/%Y:%T}  {page}  ({address}, {client}, {how}, shown by a {trace})".format(**view))
    for time, page in result.invented.rows():
        print(f"  invented  {time:%d/%b/%Y:%T}  {page}")
