"""The time that `analyze` takes on tables of each kind, to compare between versions.

PYTHONPATH=src python benchmarks/segments.py [--repeats N]
"""

import argparse
import time

import numpy as np
import planted
import polars as pl
from sklearn.datasets import load_digits

import moim


def enlarged(frame, y, rows=50_000):
    """Each cell is drawn from its column, among the rows of one group."""
    rng = np.random.default_rng(0)
    groups, sizes, order = rng.choice(y, rows), np.bincount(y), np.argsort(y)
    starts = (np.cumsum(sizes) - sizes)[groups]
    return pl.DataFrame(column.gather(order[starts + rng.integers(sizes[groups])]) for column in frame)


def tables():
    for generate in planted.TABLES:
        yield generate.__name__, generate(np.random.default_rng(1))[0]
    yield from list(planted.structureless_tables(np.random.default_rng(1)))[10:13]
    yield "digits", pl.DataFrame(load_digits().data)
    for generate in (planted.mixed, planted.likert):
        yield f"{generate.__name__}, enlarged", enlarged(*generate(np.random.default_rng(1)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats, totals = parser.parse_args().repeats, np.zeros(2)
    moim.analyze(planted.mixed(np.random.default_rng(0))[0])
    print("| Table | Rows | Columns | Seconds | CPU seconds |\n|---|--:|--:|--:|--:|")
    for name, frame in tables():
        runs = []
        for _ in range(repeats):
            start = np.array([time.perf_counter(), time.process_time()])
            moim.analyze(frame)
            runs.append([time.perf_counter(), time.process_time()] - start)
        wall, cpu = np.min(runs, axis=0)
        totals += wall, cpu
        print(f"| {name} | {frame.height:,} | {frame.width} | {wall:.2f} | {cpu:.2f} |", flush=True)
    print(f"| all | | | {totals[0]:.2f} | {totals[1]:.2f} |")
