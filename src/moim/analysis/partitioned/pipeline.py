"""The driver of a partitioned run. It holds a sample, the model and some counts, and never the data set."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from moim import __version__
from moim.analysis.encoding import Encoder, Features, encode, fit_features
from moim.analysis.evidence import Fit
from moim.analysis.forks import fork_safe
from moim.analysis.grouping import Grouping
from moim.analysis.model import Model
from moim.analysis.options import Options
from moim.analysis.partitioned import tasks
from moim.analysis.partitioned.dataset import partitions_of
from moim.analysis.partitioned.runners import Runner, connected
from moim.analysis.partitioned.tasks import Drawn
from moim.analysis.pipeline import assign, draw_map, name_groups, roles_of, vote
from moim.analysis.placing import Placed, Totals
from moim.analysis.result import Result, check_outputs, earlier_tables
from moim.analysis.run import Run
from moim.consensus.fit import SAMPLE_ROWS, Consensus
from moim.consensus.novelty import SECOND_LOOK_ROWS, stranded_anchors
from moim.consensus.sample import fit_rows, recruits
from moim.core.errors import MoimError
from moim.core.progress import notice, stage
from moim.core.rows import distinct_rows
from moim.core.types import Array
from moim.features.table import TableEncoder
from moim.features.table_layout import Layout
from moim.tables.outputs import check_not_input, staged, writing_to
from moim.tables.roles import Roles
from moim.tables.table import Table

# The rows that come to the driver, to be fitted on and to name the groups. Where they are wide or long, and so
# partitions short: three partitions' worth, or enough for a full vote if a hundred partitions hold that.
DRIVER_ROWS = 60_000
# A partition may send this many rows for the second look, even when its fair share is less: it may hold a whole group.
_LEAST_QUOTA = 2_000
_WORK = ".moim-work"


@fork_safe
def analyze_folder(
    folder: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    scheduler: Any = None,
    format: str | None = None,
    lang: str | None = None,
    **options: Any,
) -> Result:
    """`analyze` a folder of Parquet files of any size, and write the results to `output`.

    Args:
        folder: The Parquet files, which may be in subfolders.
        output: Gets the report, groups, summary and model, and every row in `rows/*.parquet`.
        scheduler: None works through the partitions here. "local", an address or a `Client` runs them on Dask.
        format: Of the table of groups.
        lang: Of the report.
        options: Those of `analyze`, except `vectors`.

    Returns:
        A result whose groups and summary count all rows, and whose arrays are those of a sample.
    """
    if options.pop("vectors", None) is not None:
        raise MoimError("A folder takes no vectors. Leave them out, or store them as columns and cluster those.")
    settings = Options(**options)
    with _job(folder, output, scheduler, format, settings) as job:
        result, work, working = _fit(job, settings)
        return job.publish(result, work, working, format, lang)


@fork_safe
def assign_folder(
    model: Model,
    folder: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    scheduler: Any = None,
    format: str | None = None,
    lang: str | None = None,
) -> Result:
    """`Model.assign` for a folder of Parquet files, as `analyze_folder` is `analyze`. New themes come from a sample."""
    with _job(folder, output, scheduler, format, None) as job:
        sample = job.draw()
        result = assign(model, job.table(sample))
        run, guides = result.run, {}
        if run.theme is not None and run.theme_names:
            guides = {"points": run.features.matrix, "theme": run.theme[run.features.first]}
        work, totals, _ = job.place(model, guides, len(run.theme_names))
        run = replace(run, totals=totals, notes=job.notes(sample), row_numbers=sample.positions)
        return job.publish(replace(result, run=run), work, model.grouping, format, lang)


@dataclass(frozen=True)
class _Job:
    source: Path
    output: Path
    runner: Runner
    seed: int
    work: Path  # named by a hash of the input and the settings, so that only the same job finds its leftovers

    @property
    def n_rows(self) -> int:
        return sum(partition.rows for partition in self.runner.partitions)

    def draw(self) -> Drawn:
        largest = max(partition.rows for partition in self.runner.partitions)
        wanted = min(DRIVER_ROWS, max(3 * largest, min(SAMPLE_ROWS, 100 * largest)))
        task = partial(tasks.draw, share=min(1.0, wanted / self.n_rows), seed=self.seed)
        sample = Drawn.joined(list(self.runner.map("Drawing a sample", task)))
        if wanted < self.n_rows and len(np.unique(sample.keys)) < 0.9 * wanted:  # rows recur from file to file
            return Drawn.joined(list(self.runner.map("Drawing a sample", partial(task, by_position=True))))
        return sample

    def table(self, drawn: Drawn) -> Table:
        return Table(drawn.frame, self.source.name, "parquet", drawn_from=self.n_rows)

    def notes(self, sample: Drawn) -> list[str]:
        note = (
            f"Sizes and trends count all {self.n_rows:,} rows. Names, examples, ratings, scores and the map "
            f"come from a sample of {sample.frame.height:,}."
        )
        return [note] if sample.frame.height < self.n_rows else []

    def place(self, model: Model, guides: dict[str, Array], n_themes: int = 0) -> tuple[Path, Totals, Drawn]:
        """Assign every row. Returns where the answers are, their totals, and rows that fit no group."""
        folder = self.work / joblib.hash((model.state(), guides))
        with staged(folder) as scratch:
            model.save(scratch / "model.moim")
            np.savez(scratch / "guides.npz", allow_pickle=False, **guides)
        quota = max(_LEAST_QUOTA, SECOND_LOOK_ROWS // len(self.runner.partitions)) if "stranded" in guides else 0
        task = partial(tasks.place, folder=folder, n_themes=n_themes, quota=quota, seed=self.seed)

        def merged(a: tasks.Placing, b: tasks.Placing) -> tasks.Placing:
            doubtful = Drawn.joined([a.suspects, b.suspects]).lowest(SECOND_LOOK_ROWS)
            return tasks.Placing(a.totals + b.totals, doubtful, a.reused + b.reused)

        found = reduce(merged, self.runner.map("Assigning all rows", task))
        if found.reused:
            notice(f"Reused {found.reused:,} of {len(self.runner.partitions):,} partitions from an interrupted run.")
        return folder, found.totals, found.suspects

    def publish(self, result: Result, work: Path, working: Grouping, format: str | None, lang: str | None) -> Result:
        """Write all outputs. The rows in `work` were assigned under the `working` numbers of the groups."""
        final, run = result.model.grouping, result.run
        positions = dict(zip(working.of_leaf.tolist(), final.of_leaf.tolist(), strict=True))
        groups = {working.numbers[old]: (final.numbers[new], final.names[new]) for old, new in positions.items()}
        with staged(self.output, inputs=[self.source], stale=earlier_tables(self.output)) as scratch:
            result.write_findings(scratch, self.output, format or "parquet", lang)
            (rows := work / "rows").mkdir(exist_ok=True)
            themes = None if run.fit else list(run.theme_names)
            task = partial(tasks.finish, folder=work, rows=rows, groups=groups, themes=themes)
            list(self.runner.map("Writing the rows", task))
            rows.rename(scratch / "rows")
        shutil.rmtree(self.output / _WORK, ignore_errors=True)
        return result


@contextmanager
def _job(folder: Any, output: Any, scheduler: Any, format: str | None, options: Options | None) -> Iterator[_Job]:
    source, output = Path(folder).expanduser().resolve(), Path(output).expanduser().resolve()
    check_outputs(output, format, [source])
    stage("Listing the files")
    partitions = partitions_of(source, output)
    files = {piece.path for partition in partitions for piece in partition.pieces}
    check_not_input([output / "rows", output / "groups.parquet"], files)
    if (rows := output / "rows").is_file() or set(rows.glob("[!.]*")) - set(rows.glob("part-??????.parquet")):
        raise MoimError(f"{rows} holds files that moim did not write and would replace. Choose another place with -o.")
    work = output / _WORK / joblib.hash((__version__, repr(partitions), repr(options)))
    with writing_to(output), connected(scheduler) as client:
        for other in set((output / _WORK).glob("*")) - {work}:
            shutil.rmtree(other)
        yield _Job(source, output, Runner(partitions, client), options.random_state if options else 0, work)


def _fit_encoder(job: _Job, table: Table, roles: Roles, options: Options) -> tuple[Encoder, Features]:
    """A table's means, variances and covariance come from all rows; the vocabulary of comments from the sample."""
    frame = roles.typed(table)
    encoder, features = fit_features(frame, roles, options)
    if isinstance(encoder, TableEncoder) and frame.height < job.n_rows:
        columns = frame.select(roles.features)
        task = partial(tasks.measure, roles=roles, layout=Layout.of(columns))
        encoder = TableEncoder.fit(columns, reduce(add, job.runner.map("Measuring the columns", task)))
        features = encode(frame, roles, encoder)
    if not len(features.matrix):
        raise MoimError(f"The rows of {table.name} are empty in the columns to cluster by. Choose other columns.")
    return encoder, features


def _fit(job: _Job, options: Options) -> tuple[Result, Path, Grouping]:
    sample = job.draw()
    roles = roles_of(job.table(sample), options)
    encoder, features = _fit_encoder(job, job.table(sample), roles, options)
    voters: list[Array] = []

    def fit(rows: Array, counts: Array) -> Consensus:
        voters[:] = rows, counts
        return vote(rows, counts, roles=roles, options=options)

    def place_all(consensus: Consensus, guides: dict[str, Array]) -> tuple[Model, Path, Totals, Drawn]:
        """Groups are numbered by size, which is not known until every row is placed: these numbers are for now."""
        k = consensus.levels.get(options.level, consensus.levels["recommended"])
        sizes = np.ones(consensus.tree.n_leaves, np.int64)
        groupings = {"recommended": Grouping.by_size(consensus.tree.cut(k), sizes, consensus.stability(k))}
        coordinates = draw_map(consensus, options)
        model = Model(roles, encoder, consensus.anchors, coordinates, sizes, groupings, "recommended", "none")
        return model, *job.place(model, guides)

    consensus, _ = fit_rows(features.matrix, fit, counts=features.counts, seed=job.seed)
    stranded = stranded_anchors(consensus.graph, consensus.anchors.fence)
    model, work, totals, doubtful = place_all(consensus, {"stranded": stranded})
    if doubtful.frame.height and sample.frame.height < job.n_rows:
        stage("Taking a second look at rows that fit no group")
        odd = encode(roles.typed(job.table(doubtful)), roles, encoder)
        distinct = distinct_rows(odd.matrix, job.seed).first
        added = distinct[recruits(odd.matrix[distinct], consensus, stranded)]
        if len(added):
            stage("Voting again, with a rare group that the sample had missed")
            consensus = fit(np.concatenate([voters[0], odd.matrix[added]]), np.append(voters[1], np.ones_like(added)))
            model, work, totals, _ = place_all(consensus, {})
            sample = Drawn.joined([sample, doubtful.take(odd.first[added])])
            sample = sample.take(np.unique(sample.positions, return_index=True)[1])
            features = encode(roles.typed(job.table(sample)), roles, encoder)
    placed = Placed.of(features, consensus.anchors.assign(features.matrix), model.anchor_coordinates)
    run = Run(job.table(sample), features, placed, totals, Fit(options, consensus))
    run = replace(run, notes=job.notes(sample), inputs=[job.source], row_numbers=sample.positions)
    return name_groups(run, roles, encoder, model.anchor_coordinates), work, model.grouping
