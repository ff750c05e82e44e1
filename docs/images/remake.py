"""Remakes this folder's pictures: the tutorial's figures, and with chromium the demo's report and workbench.

python docs/images/remake.py [--mnist MNIST.npz] [NAME...]    # "report", "workbench" or an example's number, such as 07
"""

import argparse
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import sync_playwright

from moim.cli import demo
from moim.workbench.server import workbench

HERE = Path(__file__).resolve().parent
EXAMPLES = {path.name[:2]: path for path in sorted(HERE.parents[1].glob("examples/[0-9]*.py"))}
FLAGS = "--disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"


def photograph_report(folder: Path) -> None:
    result = demo.comments()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS.split())
        page = browser.new_page(offline=True, viewport={"width": 1200, "height": 830}, device_scale_factor=1.25)
        for lang, name in (("en", "report.png"), ("ko", "report.ko.png")):
            page.goto(result.report(folder / f"{lang}.html", lang).as_uri())
            page.screenshot(path=HERE / name)
            Image.open(HERE / name).convert("RGB").save(HERE / name, optimize=True)


def photograph_workbench(folder: Path) -> None:
    result = demo.comments().add("오래 기다림", words=["기다리다", "늦다"])
    with workbench(result.write(folder / "reviews")) as opened, sync_playwright() as playwright:
        threading.Thread(target=opened.serve, daemon=True).start()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS.split())
        for lang, name in (("en", "workbench.png"), ("ko", "workbench.ko.png")):
            page = browser.new_page(locale=lang, viewport={"width": 1200, "height": 720}, device_scale_factor=1.25)
            page.goto(f"{opened.url}#topic={result.groups['group'][-1]}")
            page.fill("#add-words", "걸리다")
            page.keyboard.press("Enter")
            page.wait_for_selector("#toast:visible")
            page.wait_for_load_state("networkidle")
            page.wait_for_selector(".suggested")
            page.screenshot(path=HERE / name)
            Image.open(HERE / name).convert("RGB").save(HERE / name, optimize=True)
            page.click("#undo")
            page.wait_for_selector("#saved:has-text('1')")
        opened.server.should_exit = True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["report", "workbench", *EXAMPLES])
    parser.add_argument("--mnist", type=Path)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        for name in options.names:
            if name == "report":
                photograph_report(Path(folder))
            elif name == "workbench":
                photograph_workbench(Path(folder))
            else:
                arguments = [options.mnist.resolve()] if options.mnist and name in ("06", "07", "08") else []
                subprocess.run([sys.executable, EXAMPLES[name], *arguments], cwd=folder, check=True)
        for path in Path(folder).glob("*.png"):
            # A palette makes the file a third of the size.
            Image.open(path).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2).save(
                HERE / path.name, optimize=True
            )


if __name__ == "__main__":
    main()
