"""`analyze` and `assign`: the stages from a table to a result, each also callable on a sample or a part."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from moim.analysis.describing import portray
from moim.analysis.encoding import Encoder, Features, encode, fit_features
from moim.analysis.evidence import Fit
from moim.analysis.forks import fork_safe
from moim.analysis.grouping import LEVELS, Grouping
from moim.analysis.model import Model
from moim.analysis.options import Options
from moim.analysis.placing import Placed, Totals
from moim.analysis.result import Result, beside
from moim.analysis.run import Run
from moim.consensus.anchors import Placement
from moim.consensus.ballots import by_size
from moim.consensus.fit import Consensus, fit_consensus
from moim.consensus.novelty import new_themes
from moim.consensus.policy import COMMENTS, ROWS
from moim.consensus.sample import fit_rows
from moim.core.errors import MoimError
from moim.core.progress import stage
from moim.core.types import Array
from moim.features.table import TableEncoder
from moim.reduce.tsne import map_of_graph
from moim.tables.read import as_table
from moim.tables.roles import Roles, choose_roles
from moim.tables.table import Table


@fork_safe
def analyze(
    data: Any,
    text: str | None = None,
    label: Any = None,
    date: str | None = None,
    n_groups: int | None = None,
    random_state: int = 0,
    *,
    level: str = "recommended",
    columns: Sequence[str] = (),
    exclude: Sequence[str] = (),
    model: str | None = None,
    vectors: Any = None,
    words: Sequence[str] = (),
    stop_words: Sequence[str] = (),
    sheet: str | None = None,
    encoding: str | None = None,
) -> Result:
    """Find the groups in comments or in a table, name them, and say how far to trust them.

    Args:
        data: A path, a pandas or polars frame, a 2-D array, or a list of comments.
        text: The column of comments. By default it is looked for, and without one the other columns are clustered.
        label: A column to score the groups against, or a value for each row. It is never fitted on.
        date: The column for trends. By default the first column of dates.
        n_groups: How many groups to make. By default the data decides.
        random_state: The seed. The order of the rows and the number of threads change nothing.
        level: The level to start at, "coarse", "recommended" or "fine", if the data has it.
        columns: The only columns to cluster by or, beside comments, to explain topics by.
        exclude: Columns to leave out.
        model: For comments: a sentence-transformers name or folder, or "none" to work from words alone.
        vectors: Your own embedding of each row's comment, as an array or the path of one.
        words: Names and slang to keep as one word.
        stop_words: Words that should neither group comments nor name topics.
        sheet: The sheet of a workbook, or the array of an .npz file.
        encoding: The encoding of a text file, if it is misread.

    Raises:
        MoimError: A `ValueError` that names what is wrong with the input or the options, and the cure.
    """
    if np.ndim(label):
        data, label = _with_label(as_table(data, sheet=sheet, encoding=encoding), label)
    options = Options(
        text, label, date, n_groups, random_state, level, columns, exclude, model, words, stop_words, sheet, encoding
    )
    return analyze_with(data, options, vectors)


def analyze_with(data: Any, options: Options, vectors: Any = None) -> Result:
    stage("Reading the data")
    table = as_table(data, sheet=options.sheet, encoding=options.encoding)
    roles = roles_of(table, options)
    encoder, features = fit_features(roles.typed(table), roles, options, vectors)
    _check_not_empty(features, table)
    consensus, placement = fit_rows(
        features.matrix, partial(vote, roles=roles, options=options), counts=features.counts, seed=options.random_state
    )
    coordinates = draw_map(consensus, options)
    placed = Placed.of(features, placement, coordinates)
    totals = Totals.of(placed.leaf, placed.outliers, consensus.tree.n_leaves, features.column(roles.date))
    run = Run(table, features, placed, totals, Fit(options, consensus), inputs=_paths(data, vectors))
    return name_groups(run, roles, encoder, coordinates)


def roles_of(table: Table, options: Options) -> Roles:
    def listed(names: Sequence[str]) -> list[str]:
        """Commas separate names, unless a column has them in its own."""
        return [part for name in names for part in ([name] if name in table.frame else name.split(",")) if part]

    columns, exclude = listed(options.columns), listed(options.exclude)
    return choose_roles(
        table, text=options.text, label=options.label, date=options.date, columns=columns, exclude=exclude
    )


def vote(rows: Array, counts: Array, *, roles: Roles, options: Options) -> Consensus:
    policy = ROWS if roles.text is None else COMMENTS
    return fit_consensus(rows, counts=counts, n_clusters=options.n_groups, policy=policy, seed=options.random_state)


def draw_map(consensus: Consensus, options: Options) -> Array:
    """The anchors' coordinates."""
    stage("Drawing the map")
    return map_of_graph(consensus.graph, consensus.layout, options.random_state)


def name_groups(run: Run, roles: Roles, encoder: Encoder, coordinates: Array) -> Result:
    """Finish a fit: number each level's groups by their exact sizes, and name them from the run's rows."""
    assert run.fit is not None
    stage("Naming the groups")
    options, consensus, sizes = run.fit.options, run.fit.consensus, run.totals.leaf_sizes
    notes = [*run.notes, *run.table.notes, *roles.notes, *consensus.notes]
    level = options.level if options.level in consensus.levels else "recommended"
    if level != options.level:
        notes.append(f"This data has no {options.level} level, so the recommended one is shown.")
    run = replace(run, notes=notes)
    groupings: dict[str, Grouping] = {}
    model = Model(roles, encoder, consensus.anchors, coordinates, sizes, groupings, level, consensus.verdict)
    for key in filter(consensus.levels.__contains__, LEVELS):
        k = consensus.levels[key]
        grouping = Grouping.by_size(consensus.tree.cut(k), sizes, consensus.stability(k))
        groupings[key] = replace(grouping, names=tuple(group.name for group in run.portraits(model, grouping)))
    return Result(model, run)


@fork_safe
def assign(
    model: Model, data: Any, *, vectors: Any = None, sheet: str | None = None, encoding: str | None = None
) -> Result:
    """See `Model.assign`. The result has its own copy of the model, so that editing one leaves the other alone."""
    stage("Reading the data")
    table = as_table(data, sheet=sheet, encoding=encoding)
    stage("Assigning rows")
    features, placement, placed = place_table(model, table, vectors)
    stage("Looking for new themes")
    theme, names = find_themes(model, features, placement, placed)
    n_leaves = len(model.leaf_sizes)
    leaf = np.where(theme >= 0, n_leaves + theme, placed.leaf)
    totals = Totals.of(leaf, placed.outliers | (theme >= 0), n_leaves + len(names), features.column(model.roles.date))
    inputs = _paths(data, vectors, model.path)
    notes = [*table.notes, *_unreadable(model.encoder, features)]
    return Result(replace(model), Run(table, features, placed, totals, None, theme, names, notes, inputs))


def _unreadable(encoder: Encoder, features: Features) -> list[str]:
    """A note on each column of a table in which the model can use few of the new cells."""
    if not isinstance(encoder, TableEncoder):
        return []
    layout, frame = encoder.layout, features.frame
    empty = [name for name in layout.numbers if frame[name].count() < frame.height / 2]
    codes = dict(zip(layout.categories, layout.cells(frame)[len(layout.numbers) :], strict=True))
    unknown = [name for name, code in codes.items() if (code >= 0).sum() < frame[name].count() / 2]
    problems = {"hold no number": empty, "hold values that the model has not seen": unknown}
    return [
        f"Most cells of {', '.join(map(repr, names[:5]))}{', ...' * (len(names) > 5)} {problem}, "
        "so the other columns placed those rows."
        for problem, names in problems.items()
        if names
    ]


def place_table(model: Model, table: Table, vectors: Any = None) -> tuple[Features, Placement, Placed]:
    """Where each row falls, whatever rows come with it."""
    features = encode(model.roles.typed(table), model.roles, model.encoder, vectors)
    placement = model.anchors.assign(features.matrix)
    return features, placement, Placed.of(features, placement, model.anchor_coordinates)


def find_themes(model: Model, features: Features, placement: Placement, placed: Placed) -> tuple[Array, list[str]]:
    """Each input row's new theme, largest first, or -1; and the themes' names."""
    theme = features.spread(
        new_themes(features.matrix, placement, model.anchors, policy=ROWS if model.roles.text is None else COMMENTS), -1
    )
    order = by_size(theme[theme >= 0])
    if not len(order):
        return theme, []
    theme = np.append(order, -1)[theme]
    taken = {name for grouping in model.groupings.values() for name in grouping.names}
    return theme, [g.name for g in portray(features, placed, theme, len(order), model.roles, model.encoder, taken)]


def _with_label(table: Table, values: Any) -> tuple[Table, str]:
    """The table with the values as its last column, and that column's name."""
    if np.shape(values) != (table.frame.height,):
        raise MoimError(f"label has shape {np.shape(values)}. Give a column's name or {table.frame.height:,} values.")
    frame = beside(table.frame, as_table({"label": list(values)}).frame)
    return replace(table, frame=frame), frame.columns[-1]


def _check_not_empty(features: Features, table: Table) -> None:
    if not len(features.matrix):
        raise MoimError(f"Every row of {table.name} is empty in the columns to cluster by. Choose other columns.")


def _paths(*given: Any) -> list[Path]:
    return [Path(path).expanduser().absolute() for path in given if isinstance(path, str | os.PathLike)]
