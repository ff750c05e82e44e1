"""Times every public feature, through the command and through Python, on awkward inputs of growing size.

    python benchmarks/corners.py [--rows 1000 30000 300000] [--only wide excel] [--data ../shared/data] [--cpu]

The command's time includes starting Python and writing every output. Python's times are warm.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import moim
from moim.core.progress import listening
from moim.tables.write import write_table

Clock = Callable[[], float]

# Exact Ward and the silhouette compare all pairs of rows, so they are not timed past this many.
QUADRATIC_ROWS = 50_000


def blobs(rows: int, columns: int) -> np.ndarray:
    rng = np.random.default_rng(rows)
    centers = rng.normal(0, 9 / columns**0.5, (12, columns)).astype(np.float32)
    return centers[rng.zipf(1.4, rows) % 12] + rng.standard_normal((rows, columns), np.float32)


def mixed(rows: int) -> pl.DataFrame:
    """Skewed numbers with gaps, two categories, an ID and a date."""
    rng, X = np.random.default_rng(1), blobs(rows, 8)
    numbers = np.where(rng.random(X.shape) < 0.02, np.nan, np.exp(X / 4)).round(3)
    return (
        pl.DataFrame(numbers, ["age", "income", "spend", "visits", "returns", "tenure", "score", "distance"])
        .fill_nan(None)
        .with_columns(
            customer=pl.format("C{}", pl.int_range(rows)),
            plan=pl.Series(["free", "basic", "premium"])[np.digitize(X[:, 0], [-2, 2])],
            region=pl.Series(list("ABCDEFGH"))[rng.integers(8, size=rows)],
            joined=pl.Series(rng.integers(19_000, 20_000, rows)).cast(pl.Date),
        )
    )


def categories(rows: int) -> pl.DataFrame:
    """Twenty columns of 5 to 150 values each."""
    X = blobs(rows, 20)
    levels = np.linspace(5, 150, 20).astype(int)
    codes = {f"question {chr(65 + j)}": (X[:, j] * levels[j] / 12).astype(int) % levels[j] for j in range(20)}
    return pl.DataFrame(codes).select(pl.format("answer {}", pl.col(name)).alias(name) for name in codes)


def comments(path: Path, rows: int, *, distinct: int | None = None, joined: int = 1) -> pl.DataFrame:
    """Comments from a file, `joined` at a time. Where it has too few, two make a new one."""
    texts, rng = pl.read_parquet(path)["text"].drop_nulls(), np.random.default_rng(2)
    count = distinct or rows
    joined = max(joined, 1 + (count > len(texts)))
    parts = [texts[np.resize(rng.permutation(len(texts)), count + i)[i:]].alias(str(i)) for i in range(joined)]
    parts[-1] = parts[-1].shuffle(0)
    pool = pl.DataFrame(parts).select(comment=pl.concat_str(pl.all(), separator=" "))
    return pool if distinct is None else pool[rng.zipf(1.2, rows) % count]


def inputs(data: Path) -> dict[str, tuple[str, Callable[[int], pl.DataFrame]]]:
    """Each input's file format and maker."""
    korean, english = data / "large/ko_movie_reviews.parquet", data / "text/en_hwu64.parquet"
    return {
        "mixed": ("csv", mixed),
        "excel": ("xlsx", mixed),
        "jsonl": ("jsonl", mixed),
        "wide": ("parquet", lambda rows: pl.DataFrame(blobs(rows, 500) * np.geomspace(1, 1e4, 500, dtype="f4"))),
        "categories": ("csv", categories),
        "duplicates": ("csv", lambda rows: mixed(300).drop("customer")[np.random.default_rng(3).zipf(1.2, rows) % 300]),
        "korean": ("csv", lambda rows: comments(korean, rows)),
        "english": ("csv", lambda rows: comments(english, rows)),
        "repeated-comments": ("csv", lambda rows: comments(korean, rows, distinct=500)),
        "documents": ("parquet", lambda rows: comments(korean, rows // 50, joined=50)),  # as much text, in fewer rows
    }


def command(clock: Clock, *arguments: object) -> float:
    """The seconds of one `moim` command."""
    start = clock()
    child = subprocess.Popen([sys.executable, "-m", "moim", *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, child.returncode, usage = os.wait4(child.pid, 0)
    if child.returncode:
        raise SystemExit(f"moim {arguments} failed")
    return usage.ru_utime + usage.ru_stime if clock is time.process_time else clock() - start


def through_python(path: Path, clock: Clock) -> tuple[dict[str, float], Counter[str]]:
    """The seconds of each call, and of each stage of `analyze` and `write`."""
    times: dict[str, float] = {}
    marks: list[tuple[str, float]] = []

    def timed(name: str, call: Callable[[], Any]) -> Any:
        start = clock()
        value = call()
        times[name] = clock() - start
        return value

    with listening(lambda kind, title: marks.append((title.partition(" · ")[0], clock())) if kind == "stage" else None):
        result = timed("analyze", lambda: moim.analyze(path))
        timed("write", lambda: result.write(path.parent / "python"))
    stages: Counter[str] = Counter()
    for (title, start), (_, stop) in zip(marks, [*marks[1:], ("", clock())], strict=True):
        stages[title] += stop - start
    timed("report", lambda: result.report(path.parent / "report.html"))
    model = timed("save, load", lambda: moim.load(result.save(path.parent / "model.moim")))
    timed("assign", lambda: model.assign(path).labels)
    timed("assign 1 row", lambda: model.assign(result.run.table.frame[0]).labels)
    timed("level, merge", lambda: [r.merge(0, 1).groups for r in map(result.at, result.levels) if r.labels.max()][-1:])
    return times, stages


def main_job(name: str, kind: str, frame: pl.DataFrame, clock: Clock, *, commands: bool) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        path = write_table(frame, folder / f"input.{kind}")
        moim.analyze(frame[:300]).write(folder / "warm")
        times, stages = through_python(path, clock)
        line = {"Input": name, "Shape": f"{frame.height:,} x {frame.width}"}
        if commands:
            line["`moim analyze`"] = f"{command(clock, 'analyze', path, '-o', folder / 'fit'):.1f}"
            line["`moim assign`"] = f"{command(clock, 'assign', folder / 'fit', path, '-o', folder / 'new'):.1f}"
    slowest = ", ".join(f"{title.lower()} {seconds:.1f}" for title, seconds in stages.most_common(3))
    return line | {call: f"{seconds:.2f}" for call, seconds in times.items()} | {"Slowest stages": slowest}


def estimators(rows: int, clock: Clock) -> dict[str, str]:
    calls: dict[str, Callable[[np.ndarray], object]] = {
        "KMeans": lambda X: moim.KMeans(12).fit(X),
        "DBSCAN": lambda X: moim.DBSCAN(eps="auto").fit(X),
        "Spectral": lambda X: moim.SpectralClustering(12, affinity="nearest_neighbors").fit(X),
        "PCA": lambda X: moim.PCA(5).fit_transform(X),
        "TSNE": lambda X: moim.TSNE().fit_transform(X),
        "Consensus": lambda X: moim.ConsensusClustering().fit(X),
        "combine": lambda X: moim.combine([np.digitize(column, [-3, 0, 3]) for column in X.T[:6]]),
        "Ward": lambda X: moim.AgglomerativeClustering(12).fit(X),
        "silhouette": lambda X: moim.silhouette_score(X, X[:, 0] > np.median(X[:, 0])),
    }
    X, line = blobs(rows, 16), {"Shape": f"{rows:,} x 16"}
    for name, call in calls.items():
        line[name] = "-"
        if rows <= QUADRATIC_ROWS or name not in ("Ward", "silhouette"):
            call(X[:1_000])
            start = clock()
            call(X)
            line[name] = f"{clock() - start:.2f}"
    return line


def many_groups(k: int, clock: Clock) -> dict[str, str]:
    """`analyze` with its outputs, on 5,000 rows in k separate groups."""
    rng = np.random.default_rng(k)
    frame = pl.DataFrame(rng.normal(0, 10, (k, 10))[np.arange(5_000) % k] + rng.normal(size=(5_000, 10)))
    line = {"Planted groups": f"{k:,}"}
    with tempfile.TemporaryDirectory() as scratch:
        moim.analyze(frame[:1_000]).write(Path(scratch) / "warm")
        for mode, asked in (("Told k", k), ("Choosing k", None)):
            start = clock()
            moim.analyze(frame, n_groups=asked).write(Path(scratch) / mode)
            line[mode] = f"{clock() - start:.2f}"
    return line


def show(line: dict[str, str], *, first: bool) -> None:
    if first:
        print(f"\n| {' | '.join(line)} |\n{'|---' * len(line)}|")
    print(f"| {' | '.join(line.values())} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000, 30_000, 300_000])
    parser.add_argument("--only", nargs="+", choices=[*inputs(Path()), "estimators", "groups"])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--cpu", action="store_true", help="count processor seconds, for a busy machine")
    parser.add_argument("--python", action="store_true", help="leave the command out")
    args = parser.parse_args()
    clock = time.process_time if args.cpu else time.perf_counter
    cases = [(name, *case) for name, case in inputs(args.data).items() if name in (args.only or [name])]
    for rows in args.rows:
        for i, (name, kind, make) in enumerate(cases):
            show(main_job(name, kind, make(rows), clock, commands=not args.python), first=not i)
    for i, rows in enumerate(args.rows if "estimators" in (args.only or ["estimators"]) else []):
        show(estimators(rows, clock), first=not i)
    for i, k in enumerate((50, 500, 2_000) if "groups" in (args.only or ["groups"]) else []):
        show(many_groups(k, clock), first=not i)


if __name__ == "__main__":
    main()
