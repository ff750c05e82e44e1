"""Side-by-side timing with peak memory: each contestant runs warm, in a fresh process, on the same data."""

import gzip
import multiprocessing
import re
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist


@dataclass(frozen=True)
class Run:
    """The best time, the peak memory above that of the loaded input and libraries, and what was returned."""

    seconds: float
    megabytes: float
    result: Any


def fashion(folder: Path = FASHION) -> np.ndarray:
    """Fashion-MNIST as 70,000 x 784 float32 in 0..1."""
    parts = [gzip.decompress((folder / f"{part}-images-idx3-ubyte.gz").read_bytes())[16:] for part in ("train", "t10k")]
    return np.frombuffer(b"".join(parts), np.uint8).reshape(-1, 784) / np.float32(255)


def _megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def _child(pickled: bytes, data: Any, warm_up: Any, repeats: int, patience: float) -> Run:
    contestant = cloudpickle.loads(pickled)
    contestant(warm_up)
    Path("/proc/self/clear_refs").write_text("5")  # Linux: forget the peak so far
    before, times = _megabytes("VmRSS"), []
    while len(times) < repeats and sum(times) < patience:
        start = time.perf_counter()
        result = contestant(data)
        times.append(time.perf_counter() - start)
        if len(times) == 1:
            peak = _megabytes("VmHWM") - before
    return Run(min(times), peak, result)


def measure(
    contestant: Callable[[Any], Any], data: Any, *, warm_up: Any = None, repeats: int = 5, patience: float = 4.0
) -> Run:
    """Time `contestant(data)` in a new process, after one call on `warm_up` (by default the first 2,000 rows).

    It is repeated up to `repeats` times, until `patience` seconds are spent. A contestant may be a lambda, and should
    import its library itself, so that no process holds another's thread pool.
    """
    warm_up = data[:2000] if warm_up is None else warm_up
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_child, cloudpickle.dumps(contestant), data, warm_up, repeats, patience).result()


def compare(
    title: str,
    data: Any,
    contestants: Mapping[str, Callable[[Any], Any]],
    quality: Callable[[Any, Mapping[str, Any]], str] | None = None,
    **options: Any,
) -> dict[str, Run]:
    """`measure` each contestant and print a Markdown table of times relative to the first one's.

    `quality(result, results)` words the last column, from a contestant's result and everyone's by name.
    """
    runs = {}
    for name, contestant in contestants.items():
        try:
            runs[name] = measure(contestant, data, **options)
        except (ImportError, MemoryError, BrokenProcessPool) as error:
            print(f"{title}: {name} did not finish ({error!r})")
    results = {name: run.result for name, run in runs.items()}
    print(f"\n| {title} | Seconds | Ratio | Peak MB | Quality |\n|---|--:|--:|--:|---|")
    for name, run in runs.items():
        ratio = run.seconds / next(iter(runs.values())).seconds
        note = quality(run.result, results) if quality else ""
        print(f"| {name} | {run.seconds:.3g} | {ratio:.2f} | {run.megabytes:.0f} | {note} |", flush=True)
    return runs
