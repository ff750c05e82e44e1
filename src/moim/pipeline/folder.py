"""A folder of Parquet files as a source. The driver holds a sample, the model and some counts, never the data set."""

import os
import shutil
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from moim import __version__
from moim.codebook.archive import write_archive
from moim.codebook.codebook import Codebook
from moim.codebook.coder import Coder
from moim.codebook.edits import Edit
from moim.codebook.mentions import Totals
from moim.consensus.fit import SAMPLE_ROWS
from moim.consensus.novelty import SECOND_LOOK_ROWS
from moim.core.progress import notice, stage
from moim.core.types import Array
from moim.features.table_layout import Layout
from moim.features.table_moments import Moments
from moim.pipeline import tasks
from moim.pipeline.partitions import partitions_of
from moim.pipeline.runners import Runner, connected
from moim.pipeline.sources import Census, Sample
from moim.pipeline.tasks import Coded, Drawn
from moim.results.folder import check_folder, write_folder
from moim.results.options import Options, as_typed
from moim.results.run import Run
from moim.tables.outputs import check_not_input, staged, writing_to
from moim.tables.roles import Roles
from moim.tables.table import Table

# The rows that come to the driver, to be fitted on and to name the groups. Where they are wide or long, and so
# partitions short: three partitions' worth, or enough for a full vote if a hundred partitions hold that.
DRIVER_ROWS = 60_000
# A partition may send this many rows for the second look, even when its fair share is less: it may hold a whole group.
_LEAST_QUOTA = 2_000
_WORK = ".moim-work"


@dataclass
class Folder:
    path: Path
    output: Path
    runner: Runner
    seed: int
    # Where the latest `code` keeps its answers. It is named by hashes of the input, the settings and the coder, so that
    # only the same job finds its leftovers.
    work: Path

    @property
    def inputs(self) -> Sequence[Path]:
        return [self.path]

    @property
    def n_rows(self) -> int:
        return sum(partition.rows for partition in self.runner.partitions)

    def sample(self) -> Sample:
        largest = max(partition.rows for partition in self.runner.partitions)
        wanted = min(DRIVER_ROWS, max(3 * largest, min(SAMPLE_ROWS, 100 * largest)))
        task = partial(tasks.draw, share=min(1.0, wanted / self.n_rows), seed=self.seed)
        drawn = Drawn.joined(list(self.runner.map("Drawing a sample", task)))
        if wanted < self.n_rows and len(np.unique(drawn.keys)) < 0.9 * wanted:  # rows recur from file to file
            drawn = Drawn.joined(list(self.runner.map("Drawing a sample", partial(task, by_position=True))))
        return replace(self._as_sample(drawn), measure=self.measure if len(drawn.keys) < self.n_rows else None)

    def coded(self, column: str) -> Sample | None:
        task = partial(tasks.coded, column=column, quota=DRIVER_ROWS, seed=self.seed)
        parts = self.runner.map("Finding the coded rows", task)
        return self._as_sample(reduce(lambda a, b: Drawn.joined([a, b]).lowest(DRIVER_ROWS), parts))

    def _as_sample(self, drawn: Drawn) -> Sample:
        return Sample(
            Table(drawn.frame, self.path.name, "parquet", drawn_from=self.n_rows, parts=(as_typed(self.path),)),
            drawn.positions,
        )

    def measure(self, roles: Roles, layout: Layout) -> Moments:
        return reduce(add, self.runner.map("Measuring the columns", partial(tasks.measure, roles=roles, layout=layout)))

    def code(self, coder: Coder, of_sample: Totals, guides: Mapping[str, Array]) -> Census:
        state, count = coder.state() | {"guides": dict(guides)}, len(self.runner.partitions)
        self.work = self.work.with_name(joblib.hash(state))
        with staged(self.work) as scratch:
            write_archive(state, scratch / tasks.CODER_FILE)

        def merged(a: Coded, b: Coded) -> Coded:
            suspects = Drawn.joined([a.suspects, b.suspects]).lowest(SECOND_LOOK_ROWS)
            return Coded(a.totals + b.totals, suspects, a.reused + b.reused)

        task = partial(tasks.code, work=self.work, quota=max(_LEAST_QUOTA, SECOND_LOOK_ROWS // count), seed=self.seed)
        coded = reduce(merged, self.runner.map("Assigning all rows", task))
        if coded.reused:
            notice(f"Reused {coded.reused:,} of {count:,} partitions from an interrupted run.")
        return Census(coded.totals, self._as_sample(coded.suspects) if coded.suspects.frame.height else None)

    def write(self, run: Run, codebook: Codebook, *, format: str | None, lang: str | None) -> None:
        codebook.write(model := self.work / f"{uuid.uuid4().hex}.moim")  # a new name, since workers cache by name
        task = partial(tasks.write_rows, work=self.work, model=model, themes=run.shown_themes)
        list(self.runner.map("Writing the rows", task))

        def move_rows(scratch: Path) -> None:
            for name in ("rows", "mentions"):
                if (self.work / name).exists():
                    (self.work / name).rename(scratch / name)

        write_folder(run, codebook, self.output, write_rows=move_rows, format=format or "parquet", lang=lang)
        shutil.rmtree(self.output / _WORK, ignore_errors=True)


@contextmanager
def opened_folder(
    folder: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    scheduler: Any,
    format: str | None,
    options: Options,
    edits: Sequence[Edit] = (),
) -> Iterator[Folder]:
    """The folder as a source, once it is known that a codebook with these `edits` may be written to `output`."""
    path, output = Path(folder).expanduser().resolve(), Path(output).expanduser().resolve()
    check_folder(output, format=format or "parquet", inputs=[path], edits=edits, partitioned=True)
    stage("Listing the files")
    partitions = partitions_of(path, output)
    files = {piece.path for partition in partitions for piece in partition.pieces}
    check_not_input([output / "rows", output / "mentions", output / "groups.parquet"], files)
    job = output / _WORK / joblib.hash((__version__, repr(partitions), repr(options)))
    with writing_to(output), connected(scheduler) as client:
        for other in set((output / _WORK).glob("*")) - {job}:
            shutil.rmtree(other)
        yield Folder(path, output, Runner(partitions, client), options.random_state, job / "uncoded")
