"""Starts the workbench on this machine alone, and leaves its folders in order when it stops."""

import os
import secrets
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import psutil
import uvicorn

from moim.core.errors import MoimError
from moim.core.progress import notice
from moim.workbench.app import application
from moim.workbench.bench import Bench
from moim.workbench.shelf import Shelf

_SCRATCH = "moim-workbench-"


class Workbench:
    """It listens from the start, so a browser may be sent to `url` before `serve` is called."""

    def __init__(self, bench: Bench, listener: socket.socket) -> None:
        token, port, given = secrets.token_urlsafe(24), listener.getsockname()[1], bench.shelf.given
        self.bench, self._listener = bench, listener
        self.url = f"http://127.0.0.1:{port}/{token}/" + (f"results/{quote(given.name, safe='')}/" if given else "")
        app = application(bench, token=token, port=port)
        # No access log, which would hold the token and what was searched for.
        self.server = uvicorn.Server(
            uvicorn.Config(
                app, lifespan="off", ws="none", log_level="warning", access_log=False, timeout_graceful_shutdown=5
            )
        )

    def serve(self) -> None:
        """Until Ctrl-C."""
        try:
            with suppress(KeyboardInterrupt):
                self.server.run([self._listener])
        finally:
            if self.bench.job:
                self.bench.job.cancel()

    def tidy(self) -> None:
        """Bring the reports and tables of edited folders up to date. The edits themselves are safe already."""
        for desk in self.bench.desks.values():
            try:
                desk.tidy(self.bench.lang)
            except (MoimError, OSError) as error:
                notice(f"The edits are saved, but the files in {desk.folder} do not show them yet. {error}")


@contextmanager
def workbench(folder: Path | None = None, *, lang: str | None = None, model: str | None = None) -> Iterator[Workbench]:
    """`folder` holds results, or folders of them."""
    shelf = Shelf.of(folder)
    for left in Path(tempfile.gettempdir()).glob(f"{_SCRATCH}*"):  # dropped files of a server that was killed
        owner = left.name.removeprefix(_SCRATCH).partition("-")[0]
        if owner.isdigit() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(left, ignore_errors=True)
    with (
        tempfile.TemporaryDirectory(prefix=f"{_SCRATCH}{os.getpid()}-", ignore_cleanup_errors=True) as scratch,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        yield Workbench(Bench(shelf, Path(scratch), lang=lang, model=model), listener)
