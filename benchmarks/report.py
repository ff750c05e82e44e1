"""A report's size, and how soon it answers in headless Chromium with no GPU.

moim analyze ../shared/data/large/ko_movie_reviews.parquet -o movies-moim
python benchmarks/report.py movies-moim/report.html --search 배우
"""

import argparse
import shutil
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

FLAGS = "--disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path)
    parser.add_argument("--search", default="a")
    options = parser.parse_args()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=[*FLAGS.split(), "--disable-gpu"]
        )
        page = browser.new_page(offline=True, viewport={"width": 1440, "height": 900})
        steps = {
            "open, with the map drawn": lambda: page.goto(options.report.resolve().as_uri()),
            "zoom": lambda: page.press("#map", "+"),
            "first search": lambda: page.fill("#search", options.search),
            "clear": lambda: page.keyboard.press("Escape"),
            "list a group": lambda: page.press(".ranking button:visible >> nth=0", "Enter"),
        }
        print(f"| Report of {options.report.stat().st_size / 1e6:.1f} MB | Seconds |\n|---|--:|")
        for name, step in steps.items():
            start = time.perf_counter()
            step()
            page.evaluate(PAINTED)
            print(f"| {name} | {time.perf_counter() - start:.2f} |")


if __name__ == "__main__":
    main()
