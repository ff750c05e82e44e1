"""Comments to topics, end to end: against Kiwi's bare tokenising, another version of moim and BERTopic's defaults.

python benchmarks/comments.py kiwi        # 200,000 Korean reviews; `moim analyze` as a command, report included
python benchmarks/comments.py english --other SRC    # 30,000 questions and reviews; SRC is the other version's src
python benchmarks/comments.py bertopic    # 10,000 Korean comments and Banking77; needs `pip install bertopic`
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from corners import comments
from harness import compare
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

# UMAP compiles its approximate neighbour search only from 4,096 rows up, so a smaller warm-up would leave it cold.
WARM_UP_ROWS = 4_200
# The two sides take turns and each keeps its best time, since a shared machine drifts by a fifth within minutes.
TURNS = 3
# Run in a process of its own for each version. The first calls load the compiled loops and the English model.
TIMED_ANALYZE = f"""
import sys, time, moim, polars as pl
texts = pl.read_parquet(sys.argv[1])
moim.analyze(texts[:{WARM_UP_ROWS}], text="comment", model="none")
moim.analyze(texts[:50], text="comment")
start = time.perf_counter(), time.process_time()
moim.analyze(texts, text="comment")
print(time.perf_counter() - start[0], time.process_time() - start[1])
"""


def bare_kiwi_seconds(texts: list[str]) -> float:
    """Kiwi's defaults on every core, loaded beforehand, with the tokens thrown away."""
    from kiwipiepy import Kiwi

    kiwi = Kiwi()
    kiwi.tokenize("")
    start = time.perf_counter()
    for _ in kiwi.tokenize(texts):
        pass
    return time.perf_counter() - start


def run_command(file: Path, folder: Path) -> tuple[float, float]:
    """Seconds and peak gigabytes of `moim analyze` in a new process."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "moim", "analyze", file, "-o", folder]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit("moim analyze failed")
    return time.perf_counter() - start, usage.ru_maxrss / 2**20


def against_kiwi(data: Path, rows: int | None) -> None:
    reviews = pl.read_parquet(data / "large" / "ko_movie_reviews.parquet")[:rows]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        reviews[:10_000].write_parquet(folder / "warm_up.parquet")
        reviews.write_parquet(folder / "reviews.parquet")
        run_command(folder / "warm_up.parquet", folder / "warm_up")  # fills Numba's cache
        texts = reviews["text"].drop_nulls().to_list()
        turns = [
            (run_command(folder / "reviews.parquet", folder / f"out{turn}"), bare_kiwi_seconds(texts))
            for turn in range(TURNS)
        ]
    (seconds, gigabytes), bare = map(min, zip(*turns, strict=True))
    print(f"\n| {len(reviews):,} Korean reviews | Seconds | Ratio | Peak GB |\n|---|--:|--:|--:|")
    print(f"| Kiwi, tokenising only | {bare:.1f} | 1.00 | |")
    print(f"| moim analyze | {seconds:.1f} | {seconds / bare:.2f} | {gigabytes:.2f} |")


def against_version(data: Path, other: Path, rows: int) -> None:
    """`moim.analyze` on questions with one topic each, and on requests and reviews, each made of two real ones."""
    questions = pl.concat(
        pl.read_parquet(data / f"text/en_{name}.parquet")["text"] for name in ("banking77", "stackoverflow")
    )
    sets = {
        "questions": questions.sample(min(rows, len(questions)), seed=0).to_frame("comment"),
        "requests": comments(data / "text/en_hwu64.parquet", rows),
        "reviews": comments(data / "mentions/en_fabsa.parquet", rows),
    }

    def timed(source: Path, file: Path) -> list[float]:
        environment = os.environ | {"PYTHONPATH": str(source)}
        return list(
            map(float, subprocess.check_output([sys.executable, "-c", TIMED_ANALYZE, file], env=environment).split())
        )

    print(
        f"\n| {rows:,} English | Seconds | The other's | Ratio | CPU seconds | The other's |\n|---|--:|--:|--:|--:|--:|"
    )
    with tempfile.TemporaryDirectory() as folder:
        for name, texts in sets.items():
            texts.write_parquet(file := Path(folder) / f"{name}.parquet")
            turns = [(timed(Path(__file__).parents[1] / "src", file), timed(other, file)) for _ in range(TURNS)]
            (ours, our_cpu), (theirs, their_cpu) = map(min, zip(*turns, strict=True))
            print(
                f"| {name} | {ours:.1f} | {theirs:.1f} | {ours / theirs:.2f} | {our_cpu:.1f} | {their_cpu:.1f} |",
                flush=True,
            )


def with_moim(texts: list[str]) -> np.ndarray:
    import moim

    return moim.analyze(texts).labels


def with_bertopic(model: str):
    """BERTopic with the model that it would pick, loaded once as moim's is."""
    loaded = {}

    def contestant(texts: list[str]) -> np.ndarray:
        from bertopic import BERTopic
        from sentence_transformers import SentenceTransformer

        if not loaded:
            loaded[model] = SentenceTransformer(f"sentence-transformers/{model}")
        return np.array(BERTopic(embedding_model=loaded[model]).fit_transform(texts)[0])

    return contestant


def against_bertopic(data: Path, rows: int | None, only: str | None) -> None:
    for language, name, size, model in (
        ("ko", "ko_ynat", 10_000, "paraphrase-multilingual-MiniLM-L12-v2"),
        ("en", "en_banking77", None, "all-MiniLM-L6-v2"),
    ):
        if only not in (None, language):
            continue
        whole = pl.read_parquet(data / "text" / f"{name}.parquet")
        timed = whole[: rows or size]

        def quality(labels: np.ndarray, _: object, truth: np.ndarray = timed["label"].to_numpy()) -> str:  # noqa: B008
            scores = (
                f"AMI {adjusted_mutual_info_score(truth, labels):.3f}, ARI {adjusted_rand_score(truth, labels):.3f}"
            )
            return f"{scores}, {labels.max() + 1} topics, {np.mean(labels < 0):.0%} left out"

        compare(
            f"{name}, {len(timed):,} comments",
            timed["text"].to_list(),
            {"moim": with_moim, "BERTopic": with_bertopic(model)},
            quality,
            warm_up=whole["text"].tail(min(WARM_UP_ROWS, len(timed))).to_list(),
            repeats=1,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("peer", choices=["kiwi", "english", "bertopic"])
    parser.add_argument("--other", type=Path, help="for english: the folder that holds another version's moim package")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--rows", type=int, help="time only this many rows")
    parser.add_argument("--language", choices=["ko", "en"], help="run only one of BERTopic's two comparisons")
    arguments = parser.parse_args()
    if arguments.peer == "kiwi":
        against_kiwi(arguments.data, arguments.rows)
    elif arguments.peer == "english":
        if not arguments.other or not (arguments.other / "moim").is_dir():
            parser.error("--other must be a folder that holds a moim package")
        against_version(arguments.data, arguments.other, arguments.rows or 30_000)
    else:
        against_bertopic(arguments.data, arguments.rows, arguments.language)
