"""How long an edit takes on results that were just opened, up to having every row's new group.

    python benchmarks/edits.py [FILE COLUMN [SIZE...]]

Comments are pairs of the file's sentences, so nearly all are distinct. The first edit also cuts them into clauses.
"""

import sys
import tempfile
import time
from collections.abc import Callable

import numpy as np
import polars as pl

import moim

FILE, COLUMN, SIZES = "../shared/data/raw/ko_bank_app_reviews_dated.csv", "내용", (2_000, 200_000)


def comments(file: str, column: str, size: int) -> list[str]:
    cells = pl.read_csv(file)[column].drop_nulls()
    sentences = cells.str.extract_all(r"[^.!?\n]{10,80}[.!?]").explode().drop_nulls().str.strip_chars().to_numpy()
    return [" ".join(pair) for pair in np.random.default_rng(0).choice(sentences, (size, 2))]


def timed(folder: str) -> dict[str, tuple[float, float]]:
    """The seconds on the clock and of the processor, for each edit in turn."""
    result = moim.open(folder)
    first, second, third = (keywords.split(", ")[0] for keywords in result.groups["keywords"][:3])
    rows = np.flatnonzero(result.labels == 1)
    edits: dict[str, Callable[[], object]] = {
        "add, by words (first edit)": lambda: result.add("By words", words=[first]),
        "add, by a description": lambda: result.add("Described", description=second),
        "correct": lambda: result.correct(rows[0], 2),
        "correct another": lambda: result.correct(rows[1], 0),
        "split by words": lambda: result.split(2, words=[third], name="Split off"),
        "reword": lambda: result.reword("By words", not_words=[second]),
        "merge": lambda: result.merge(3, 4),
        "split": lambda: result.split(3),
        "move": lambda: result.move(0, "A parent"),
        "rename": lambda: result.rename({0: "Renamed"}),
        "drop": lambda: result.drop(1),
        "undo": lambda: result.undo(),
    }
    times = {}
    for name, edit in edits.items():
        start = np.array([time.perf_counter(), time.process_time()])
        edit()
        assert len(result.labels)
        times[name] = tuple([time.perf_counter(), time.process_time()] - start)
    return times


def main(file: str = FILE, column: str = COLUMN, *sizes: str) -> None:
    columns = {}
    for size in map(int, sizes or SIZES):
        with tempfile.TemporaryDirectory() as folder:
            moim.analyze(comments(file, column, size), model="none").write(folder, "parquet")
            columns[size] = timed(folder)
    print("| Seconds (CPU) |", *(f"{size:,} comments |" for size in columns))
    print("|---|" + "--:|" * len(columns))
    for name in next(iter(columns.values())):
        print(f"| {name} |", *("{:.2f} ({:.2f}) |".format(*times[name]) for times in columns.values()))


if __name__ == "__main__":
    main(*sys.argv[1:])
