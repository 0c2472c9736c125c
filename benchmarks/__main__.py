"""Print the benchmarks as Markdown tables: `python -m benchmarks [MODULE...]`."""

import pkgutil
import sys
from importlib import import_module

import benchmarks

every = [each.name for each in pkgutil.iter_modules(benchmarks.__path__) if each.name not in ("__main__", "harness")]
for name in sys.argv[1:] or every:
    print(f"\n## {name}\n\n| Job | Input | Seconds | Peak GB | Peer | Its seconds | Ratio |\n{'|---' * 7}|")
    try:
        for job, given, cost, peer, theirs in import_module(f"benchmarks.{name}").run():
            memory = f"{cost.gigabytes:.2f}" if cost.gigabytes else ""
            against = f"{theirs.seconds:.3g} | {theirs.seconds / cost.seconds:.1f}x" if theirs else " | "
            print(f"| {job} | {given} | {cost.seconds:.3g} | {memory} | {peer} | {against} |", flush=True)
    except FileNotFoundError as missing:
        print(f"\nThe rest is skipped: {missing.filename} is not here.")
