"""How long the workbench takes to answer, over HTTP, on 200,000 comments.

    python benchmarks/workbench.py [FOLDER]

FOLDER keeps the analysis of the Naver film reviews between runs, since it takes minutes; by default it is a
temporary one. Edits are made on a copy.
An edit's time includes saving it and the list of topics that comes back.
"""

import json
import shutil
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
    def __init__(self, url: str, server: psutil.Process) -> None:
        self.url, self.server, self.revision = url, server, ""
        self.times: dict[str, list[np.ndarray]] = defaultdict(list)

    def _clocks(self) -> np.ndarray:
        return np.array([time.perf_counter(), sum(self.server.cpu_times()[:2])])

    def call(self, title: str, path: str, body: object = None, **query: object) -> Any:
        request = Request(f"{self.url}{path}?{urlencode(query)}", None if body is None else json.dumps(body).encode())
        start = self._clocks()
        with urlopen(request) as response:
            answer = response.read()
        self.times[title].append(self._clocks() - start)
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
    lasso = {"inside": drawn[near[:1000]].tolist(), "outside": drawn[near[1000:]].tolist(), "view": "tsne"}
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


def main(kept: str = f"{tempfile.gettempdir()}/moim-film-reviews") -> None:
    if not Path(kept, "rows.moim").exists():
        reviews, ratings = (pl.read_parquet(DATA / f"ko_movie_{name}.parquet") for name in ("reviews", "ratings"))
        moim.analyze(reviews.hstack(ratings)).write(kept, "parquet")
    points = moim.open(kept).coordinates
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "moim", "open", shutil.copytree(kept, f"{scratch}/films"), "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                client = Client(server.stdout.readline().split()[-1], psutil.Process(server.pid))
                work(client, points)
                megabytes = client.server.memory_info().rss / 1e6
            finally:
                server.kill()
    print(f"| {len(points):,} comments | Calls | Slowest, seconds | Its CPU |\n|---|--:|--:|--:|")
    for title, times in client.times.items():
        print("| {} | {} | {:.2f} | {:.2f} |".format(title, len(times), *max(times, key=lambda pair: pair[0])))
    print(f"\nThe server then held {megabytes:,.0f} MB.")


if __name__ == "__main__":
    main(*sys.argv[1:])
