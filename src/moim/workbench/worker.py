"""One long call of the public API, in a process of its own so that it can be stopped at once.

It reads the call as a line of JSON, and answers with a line for each stage and notice and one for the outcome.
"""

import json
import os
import sys
from pathlib import Path

import moim
from moim.core.errors import MoimError, explained
from moim.core.progress import Kind, listening


def _tell(kind: str, message: str = "") -> None:
    """If the server has gone this fails, which ends the run."""
    print(json.dumps([kind, message]), flush=True)


class _Progress:
    writing = False

    def __call__(self, kind: Kind, message: str) -> None:
        if kind == "stage" and message.startswith("Writing") and not self.writing:
            # Files are about to change, so the server has to promise that it will no longer cancel.
            self.writing = True
            _tell("writing")
            if not sys.stdin.readline():
                raise SystemExit(1)
        _tell(kind, message)


def _run(call: str, folder: str, files: list[str], lang: str, options: dict) -> None:
    if files:  # the report then names them without their folder
        os.chdir(Path(files[0]).parent)
    paths = list(map(Path, files))
    if call == "analyze":
        moim.analyze(paths, **options).write(folder, lang=lang)
    elif call == "append":
        if latest := moim.append(folder, paths, lang=lang, **options):
            _tell("notice", f"Added {len(latest.labels):,} rows.")
            themes = [f"New themes: {', '.join(latest.run.themes)}."] if latest.run.themes else []
            for note in (*themes, *latest.run.notes):
                _tell("notice", note)
    else:
        for change in moim.learn(folder, lang=lang):
            _tell("notice", change)


def main() -> None:
    try:
        with listening(_Progress()):
            _run(**json.loads(sys.stdin.readline()))
    except (MoimError, OSError, MemoryError) as error:
        _tell("failed", explained(error))
    else:
        _tell("done")


if __name__ == "__main__":
    main()
