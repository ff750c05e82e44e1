"""Partitioned runs at scale: rows a second, peak memory, a rare group, and two Dask workers against one.

python benchmarks/scale.py table --rows 2000000 20000000
python benchmarks/scale.py comments --rows 200000 2000000 --data ../shared/data
python benchmarks/scale.py workers --rows 4000000
"""

import argparse
import multiprocessing
import os
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

FILE_ROWS, GROUPS, COLUMNS, RARE_ROWS = 250_000, 12, 32, 1_500
PARTITION_STAGES = ("Drawing a sample", "Measuring the columns", "Assigning all rows", "Writing the rows")


def write_table(folder: Path, rows: int) -> None:
    """Gaussian groups and one of 1,500 rows, sorted by group, so that no file is a fair sample."""
    rng = np.random.default_rng(0)
    centers = rng.normal(0, 2, (GROUPS + 1, COLUMNS)).astype(np.float32)
    for start in range(0, rows, FILE_ROWS):
        positions = np.arange(start, min(start + FILE_ROWS, rows))
        truth = np.minimum(positions * GROUPS // (rows - RARE_ROWS), GROUPS)
        X = centers[truth] + rng.standard_normal((len(truth), COLUMNS), np.float32)
        frame = pl.DataFrame(X, [f"x{j}" for j in range(COLUMNS)]).with_columns(truth=truth)
        frame.write_parquet(folder / f"part-{start}.parquet", compression="snappy")


def write_comments(folder: Path, rows: int, data: Path) -> None:
    """Half of one movie review and half of another: as long as real ones, and nearly all distinct."""
    words = pl.col("text").str.split(" ")
    half = (words.list.len() + 1) // 2
    reviews = pl.read_parquet(data / "large" / "ko_movie_reviews.parquet")
    heads, tails = reviews.select(head=words.list.head(half).list.join(" "), tail=words.list.slice(half).list.join(" "))
    rng = np.random.default_rng(0)
    for start in range(0, rows, FILE_ROWS):
        first, second = rng.integers(len(reviews), size=(2, min(FILE_ROWS, rows - start)))
        pl.DataFrame({"text": heads[first] + " " + tails[second]}).write_parquet(folder / f"part-{start}.parquet")


def run(folder: Path, output: Path, workers: int, options: dict) -> tuple[dict[str, float], float]:
    """Seconds by stage, and this process's peak memory in GB."""
    from moim.core.progress import listening
    from moim.pipeline.api import analyze_folder
    from moim.pipeline.runners import local_cluster

    marks: list[tuple[str, float]] = []

    def analyze(scheduler: object) -> None:
        with listening(lambda kind, title: marks.append((title, time.perf_counter())) if kind == "stage" else None):
            analyze_folder(folder, output, scheduler=scheduler, **options)
        marks.append(("", time.perf_counter()))

    if workers:
        with local_cluster(workers) as cluster, cluster.get_client() as client:
            client.run(__import__, "moim.pipeline.tasks")
            for address, core in zip(client.nthreads(), sorted(os.sched_getaffinity(0)), strict=False):
                client.run(pin, core, workers=[address])
            analyze(client)
    else:
        analyze(None)
    seconds: dict[str, float] = {}
    for (title, start), (_, stop) in pairwise(marks):
        seconds[title] = seconds.get(title, 0) + stop - start
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def pin(core: int) -> None:
    """Linux: hold every thread of this worker to one core."""
    for thread in Path("/proc/self/task").iterdir():
        os.sched_setaffinity(int(thread.name), {core})


def measure(title: str, folder: Path, rows: int, workers: int = 0, **options: str) -> tuple[float, pl.LazyFrame]:
    """Run in a fresh process and print the figures. Returns the partition stages' seconds and the output's rows."""
    output = folder.with_name(f"out-{workers}")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        seconds, peak = pool.submit(run, folder, output, workers, options).result()
    total, parts = sum(seconds.values()), sum(seconds.get(stage, 0) for stage in PARTITION_STAGES)
    print(f"{title}, {rows:,} rows: {total:.1f} s, {rows / total:,.0f} rows/s, driver's peak {peak:.2f} GB")
    print(f"  partition stages {parts:.1f} s, {rows / parts:,.0f} rows/s")
    print("  " + "; ".join(f"{stage} {spent:.1f}" for stage, spent in seconds.items() if spent >= 0.1), flush=True)
    return parts, pl.scan_parquet(output / "rows")


def print_recovery(rows: pl.LazyFrame) -> None:
    counts = rows.group_by("truth", "group").len().collect()
    best = counts.filter(pl.col("truth") == GROUPS).sort("len").row(-1, named=True)
    size = counts.filter(pl.col("group") == best["group"])["len"].sum()
    print(
        f"  {counts['group'].n_unique()} groups of {GROUPS + 1}; {best['len']:,} of the {RARE_ROWS:,} rare rows", end=""
    )
    print(f" are in a group of {size:,}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("case", choices=["table", "comments", "workers"])
    parser.add_argument("--rows", type=int, nargs="+", default=[2_000_000])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--scratch", type=Path, help="needs 300 bytes a row, and 450 for workers")
    arguments = parser.parse_args()
    for rows in arguments.rows:
        with tempfile.TemporaryDirectory(dir=arguments.scratch) as scratch:
            (folder := Path(scratch, "input")).mkdir()
            if arguments.case == "comments":
                write_comments(folder, rows, arguments.data)
                measure("Korean comments, streamed", folder, rows)
                continue
            write_table(folder, rows)
            if arguments.case == "table":
                print_recovery(measure(f"{COLUMNS} columns, streamed", folder, rows, label="truth")[1])
                continue
            (one, a), (two, b) = (measure(f"{n} one-core worker(s)", folder, rows, n, label="truth") for n in (1, 2))
            same = a.select("group").collect().equals(b.select("group").collect())
            print(f"Two workers are {one / two:.2f} times as fast as one; identical labels: {same}")


if __name__ == "__main__":
    main()
