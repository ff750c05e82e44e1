"""A run in a worker process: its progress, and cancelling it."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any


class Job:
    """`state` is running, then writing, which cannot be cancelled, and at last done, failed or cancelled."""

    def __init__(self, call: str, folder: Path, *, files: Sequence[Path] = (), lang: str, options: Any = None) -> None:
        self.call, self.folder, self.state, self.error = call, folder, "running", ""
        self.stages: list[str] = ["Starting"]
        self.notices: list[str] = []
        self._lock, self._started = threading.Lock(), time.monotonic()
        # A fresh interpreter, as on Windows. In a group of its own, Ctrl-C reaches only the server, which decides.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "moim.workbench.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=os.name != "nt",
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._send({"call": call, "folder": folder, "files": list(files), "lang": lang, "options": options or {}})
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    @property
    def active(self) -> bool:
        return self.state in ("running", "writing")

    @property
    def seconds(self) -> int:
        return int(time.monotonic() - self._started)

    def _send(self, value: object) -> None:
        assert self._process.stdin
        with suppress(OSError):  # it has died, which the listener will report
            os.write(self._process.stdin.fileno(), json.dumps(value, default=str).encode() + b"\n")

    def _listen(self) -> None:
        outcome = "failed", "The run stopped unexpectedly, perhaps for want of memory. The terminal may say more."
        with self._process as process:
            for line in process.stdout or ():
                with suppress(ValueError, TypeError):  # a library printed something
                    kind, message = json.loads(line)
                    if kind in ("done", "failed"):
                        outcome = kind, message
                    else:
                        self._hear(kind, message)
        with self._lock:
            if self.active:
                self.state, self.error = outcome

    def _hear(self, kind: str, message: str) -> None:
        if kind == "writing":
            with self._lock:
                if self.state == "running":
                    self.state = "writing"
                    self._send("go on")
        elif kind == "notice":
            self.notices.append(message)
        elif kind == "stage":  # what follows the dot says how far the same stage has come
            same = self.stages[-1].partition(" · ")[0] == message.partition(" · ")[0]
            self.stages = [*self.stages[: -1 if same else None], message]

    def cancel(self) -> None:
        """Returns once the worker has gone: at once, or after it has written its files."""
        with self._lock:
            if self.state == "running":
                self.state = "cancelled"
                self._process.kill()
        self._listener.join()
