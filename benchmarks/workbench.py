"""How long the workbench takes to answer, over HTTP, on the Naver film reviews.

    python benchmarks/workbench.py [--rows 1000 30000 200000 300000]

An edit's time includes saving it and the list of topics that comes back.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import numpy as np
import polars as pl
import psutil

import moim

DATA = Path("../shared/data/large")


class Client:
    def __init__(self, url: str) -> None:
        self.url, self.revision = url, ""
        self.times: dict[str, list[float]] = defaultdict(list)

    def call(self, title: str, path: str, body: object = None, **query: object) -> Any:
        request = Request(f"{self.url}{path}?{urlencode(query)}", None if body is None else json.dumps(body).encode())
        start = time.perf_counter()
        with urlopen(request) as response:
            answer = response.read()
        self.times[title].append(time.perf_counter() - start)
        return json.loads(answer) if "json" in response.headers["content-type"] else answer

    def edit(self, title: str, action: str, query: dict[str, object] | None = None, **arguments: object) -> Any:
        body = {"action": action, "arguments": arguments, "revision": self.revision}
        state = self.call(f"Edit: {title}", "edits", body, **query or {})["state"]
        self.revision = state["revision"]
        return state


def work(client: Client, points: np.ndarray) -> None:
    state = client.call("Open the results", "state")
    client.revision, topics = state["revision"], state["topics"]
    for word in ("연기", "재미", "스토리 지루", "ㅋㅋ", "이", "10", "없는낱말"):
        client.call("Search", "comments", search=word)
        client.call("Search in a topic", "comments", search=word, topic=0, tone="negative")
    for order in ("typical", "doubtful", "newest", "file"):
        for start in (0, 30, 9_000, 190_000):
            client.call("Page", "comments", start=start, order=order)
            client.call("Page of a topic", "comments", start=start, order=order, topic=0)
    client.call("A topic's telling words", "words", topic=0)
    rows = [line["row"] for line in client.call("Review queue", "review")]
    client.call("Comment to review", f"rows/{rows[0]}")

    client.edit("add a word", "reword", group=1, words=[*topics[1]["words"], "감독"])
    client.edit("strike a word", "reword", group=0, words=topics[0]["words"][1:])
    client.edit("rename", "rename", group=0, name="Renamed")
    for row in rows[:3]:
        client.edit("correct a comment", "correct", rows=[row], topics=[2])
    client.edit("correct a tone", "correct", rows=[rows[3]], tone="positive")
    client.edit("correct a page of comments", "correct", rows=rows[10:40], add=[3])
    client.edit("correct a search's comments", "correct", {"search": "최고"}, rows="listed", add=[4], similar=False)
    client.edit("a topic of a search", "add", {"search": "배우"}, name="Searched", words=["배우"], rows="listed")
    drawn = np.flatnonzero(~np.isnan(points[:, 0]))[::4]
    near = np.argsort(np.hypot(*(points[drawn] - points[drawn[0]]).T))
    inside, outside = np.split(drawn[near], [len(drawn) // 50])
    lasso = {"inside": inside.tolist(), "outside": outside.tolist(), "view": "tsne"}
    client.edit("a topic of a lasso", "add", client.call("Lasso", "lasso", lasso), name="Lassoed", rows="listed")
    client.edit("a topic of a description", "add", name="Described", description="눈물이 나는 슬픈 장면")
    client.edit("merge", "merge", groups=[5, 6])
    client.edit("split", "split", group=5)
    client.edit("split by a word", "split", group=0, words=["영화"])
    client.edit("move", "move", group=0, parent="A parent")
    client.edit("drop", "drop", group=1)
    for _ in range(6):
        client.edit("undo", "undo")
    client.call("Page", "comments", topic=0)
    client.call("Draw the report", "report")
    for name in ("report.html", "brief.xlsx", "rows.xlsx"):
        client.call(f"Download {name}", f"files/{name}")


def reviews(rows: int) -> pl.DataFrame:
    """In random order. Past the real ones, each is two of them joined."""
    real = pl.concat(
        (pl.read_parquet(DATA / f"ko_movie_{name}.parquet") for name in ("reviews", "ratings")), how="horizontal"
    )
    real = real.sample(fraction=1, shuffle=True, seed=0)
    return pl.concat([real, real.with_columns(pl.col("text") + " " + pl.col("text").shuffle(0))])[:rows]


def measured(rows: int) -> dict[str, str]:
    """The slowest call of each kind."""
    with tempfile.TemporaryDirectory() as scratch:
        result = moim.analyze(reviews(rows))
        folder = result.write(Path(scratch, "films"), "parquet")
        command = [sys.executable, "-m", "moim", "open", folder, "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                work(client := Client(server.stdout.readline().split()[-1]), result.coordinates)
                megabytes = psutil.Process(server.pid).memory_info().rss / 1e6
            finally:
                server.kill()
    return {title: f"{max(times):.2f}" for title, times in client.times.items()} | {
        "The server's MB": f"{megabytes:,.0f}"
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000, 30_000, 200_000, 300_000])
    columns = {f"{rows:,}": measured(rows) for rows in parser.parse_args().rows}
    print(f"| Seconds | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for title in next(iter(columns.values())):
        print(f"| {title} | {' | '.join(column[title] for column in columns.values())} |")
