"""How long the command takes to start: `moim analyze` on penguins with an empty Numba cache, and again.

python benchmarks/startup.py [penguins.csv]
"""

import os
import subprocess
import sys
import tempfile
import time

PENGUINS = "../shared/data/raw/penguins.csv"


def seconds(*arguments: str, cache: str, repeats: int = 3) -> float:
    """The best time of `python ARGUMENTS`."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        subprocess.run([sys.executable, *arguments], env=environment, check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    return min(times)


def main(penguins: str = PENGUINS) -> None:
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as output:
        analyze = ("-m", "moim", "analyze", penguins, "-o", output)
        times = {
            "import sklearn.cluster, polars": seconds("-c", "import sklearn.cluster, polars", cache=cache),
            "import moim": seconds("-c", "import moim", cache=cache),
            "moim --help": seconds("-m", "moim", "--help", cache=cache),
            "moim analyze, empty Numba cache": seconds(*analyze, cache=cache, repeats=1),
            "moim analyze, second run": seconds(*analyze, cache=cache, repeats=1),
        }
    print("| Start-up | Seconds | Ratio |\n|---|--:|--:|")
    for name, taken in times.items():
        print(f"| `{name}` | {taken:.2f} | {taken / next(iter(times.values())):.2f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
