"""New themes on Banking77: fit without three intents, then assign fresh rows with and without them.

    python benchmarks/themes.py [--trials 5] [--data ../shared/data]

An intent is found if it holds most of some new theme. A false theme is one in which no held-back intent does.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

import moim

FRESH_ROWS = 3_000


def themes(model: moim.Model, fresh: pl.DataFrame, held_back: list[str]) -> tuple[int, int]:
    """How many held-back intents are found, and how many themes are false."""
    rows = fresh.with_columns(theme=model.assign(fresh.select("text")).new_themes).filter(pl.col("theme") >= 0)
    counts = rows.group_by("theme", "label").len()
    found = counts.filter(2 * pl.col("len") > pl.col("len").sum().over("theme"), pl.col("label").is_in(held_back))
    return found["label"].n_unique(), rows["theme"].n_unique() - found.height


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trials", type=int, default=5)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    args = parser.parse_args()
    data = pl.read_parquet(args.data / "text/en_banking77.parquet")
    print(
        "| Held back | Found from their fresh rows | Found from all their rows | False themes | Themes without them |"
    )
    print("|---|--:|--:|--:|--:|")
    for trial in range(args.trials):
        rng = np.random.default_rng([77, trial])
        held_back = rng.choice(data["label"].unique().sort().to_list(), 3, replace=False).tolist()
        shuffled, is_held = data[rng.permutation(data.height)], pl.col("label").is_in(held_back)
        fresh, model = shuffled[:FRESH_ROWS], moim.analyze(shuffled[FRESH_ROWS:].filter(~is_held)["text"]).model
        known = fresh.filter(~is_held)
        few, many, none = (
            themes(model, rows, held_back) for rows in (fresh, known.vstack(data.filter(is_held)), known)
        )
        print(f"| {', '.join(held_back)} | {few[0]} | {many[0]} | {few[1] + many[1]} | {none[1]} |", flush=True)


if __name__ == "__main__":
    main()
