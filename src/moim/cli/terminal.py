"""The command's progress lines. Nothing heavy is imported until there is work to do."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from moim.core.garbage import seldom_collecting
from moim.core.progress import Kind, listening

# Controls, which a terminal would obey, marks that reorder text, and halves of surrogate pairs.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]+")


def plain(text: object, style: str = "") -> Text:
    """Anyone's text as one line that is neither markup nor an escape code."""
    return Text(_UNPRINTABLE.sub(" ", str(text)), style)


def console(*, stderr: bool = False) -> Console:
    """Lines sent to a file or a pipe are not folded to a screen's width."""
    screen = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not screen.is_terminal:
        screen.width = 200
    return screen


class _Stages:
    """A spinner on the current stage, and a line with its time for each finished one."""

    def __init__(self, screen: Console) -> None:
        self.screen, self.spinner = screen, Spinner("dots", style="cyan")
        self.title, self.started = "", 0.0

    def __call__(self, kind: Kind, message: str) -> None:
        if kind == "notice":
            self.screen.print(plain(f"  {message}", "yellow"), soft_wrap=True)
            return
        if kind == "decision":
            self.finish()
            self.screen.print(plain(f"  {message}"), soft_wrap=True)
            return
        title = message.partition(" · ")[0]  # what follows says how far the stage has come
        if title != self.title:
            self.finish()
            self.title, self.started = title, time.perf_counter()
        self.spinner.update(text=plain(message))

    def finish(self) -> None:
        if self.title:
            seconds = time.perf_counter() - self.started
            self.screen.print(Text.assemble(("✓ ", "green"), plain(self.title), (f"  {seconds:.1f} s", "dim")))
        self.title = ""


@contextmanager
def progress(screen: Console, first: str = "Reading the data") -> Iterator[None]:
    """Show the stages of the work done in the block, and say once if loops are being compiled."""
    stages = _Stages(screen)
    stages("stage", first)
    live = Live(stages.spinner, console=screen, transient=True, refresh_per_second=8)
    with live, listening(stages), seldom_collecting():
        from numba.core import event

        class Compiling(event.Listener):
            said = False

            def on_start(self, _: event.Event) -> None:
                if not self.said:
                    self.said = True
                    stages("notice", "Compiling for this processor. Later runs reuse the result.")

            def on_end(self, _: event.Event) -> None:
                pass

        with event.install_listener("numba:compile", Compiling()):
            yield
        stages.finish()
