"""Benchmarks: each module's `run()` yields rows, with Trodden and its peer timed side by side."""
