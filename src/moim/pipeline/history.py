"""A running history: the rows of a folder's earlier runs and of a new one, as one run."""

from dataclasses import replace

import numpy as np
import polars as pl

from moim.codebook.codebook import Codebook
from moim.codebook.mentions import Mentions
from moim.codebook.recogniser import Recognition
from moim.core.errors import MoimError
from moim.core.types import Array
from moim.describe.facts import Description
from moim.results.descriptions import Described, Plane
from moim.results.run import Correction, Run
from moim.tables import words
from moim.tables.cells import as_text
from moim.tables.stack import joined_column
from moim.tables.table import Table, joined_origins


def under_names_of(table: Table, history: Run) -> Table:
    """The table with the history's names for its columns, which may differ in case, spacing or Unicode form."""
    if history.is_sample:
        raise MoimError("These results hold a sample of a Parquet folder. Add the file to that folder, and assign it.")
    own, known = table.frame.columns, history.table.frame.columns
    names = {words.key(name): name for name in known if name not in own}
    if len(own) == 1 and history.roles.text in known:
        return replace(table, frame=table.frame.rename({own[0]: str(history.roles.text)}))
    return replace(table, frame=table.frame.rename({n: names.pop(words.key(n), n) for n in own if n not in known}))


def unseen_rows(table: Table, history: Run) -> Array:
    """The rows that the history lacks. One that is twice in the file and once in the history is new once.

    Without a date, two months share rows such as "Good" by chance, so there they overlap only if the history
    has all the rows, or they share most of those that the history does not repeat.
    """
    typed = history.roles.typed(table)
    shared = [
        name for name in table.frame.columns if name in history.table.frame and not table.frame[name].dtype.is_nested()
    ]

    def keys(cells: pl.DataFrame, parsed: pl.DataFrame) -> pl.DataFrame:
        """Parsed where possible, so that the same rows are known in another format."""
        columns = (
            parsed[name] if name in typed and typed[name].count() and name in parsed else cells[name] for name in shared
        )
        key = pl.DataFrame([as_text(column).str.strip_chars().fill_null("") for column in columns]).hash_rows()
        return pl.DataFrame({"key": key}).with_columns(copy=pl.int_range(pl.len()).over("key"))

    if not shared:
        return np.arange(table.frame.height)
    given, old = keys(table.frame, typed).with_row_index(), keys(history.table.frame, history.frame)
    new = given.join(old, ["key", "copy"], "anti")
    dated = (date := history.roles.date or "") in typed and typed[date].count() > 0
    stock = old.filter(pl.col("copy") > 0)["key"].implode()
    ours, theirs = (rows.filter(~pl.col("key").is_in(stock), copy=0)["key"] for rows in (given, old))
    overlap = new.is_empty() or 2 * ours.is_in(theirs.implode()).sum() > min(len(ours), len(theirs))
    return np.sort(new["index"].to_numpy()) if dated or overlap else np.arange(table.frame.height)


def appended(history: Run, latest: Run, codebook: Codebook) -> Run:
    """Both are as drafted. Rows keep their positions, so corrections hold. Themes of the same name are one."""
    n_old, themes = history.frame.height, list(dict.fromkeys([*history.themes, *latest.themes]))
    theme = np.array([*map(themes.index, latest.themes), -1], np.int32)

    def renumbered(lines: Mentions, first_row: int) -> Mentions:
        return replace(lines, row=lines.row + np.int32(first_row), theme=theme[lines.theme])

    def described(level: str) -> list[Description]:
        k, old = len(codebook.draft[level]), history.descriptions.at(level)
        new = [
            replace(each, typical=[n_old + r for r in each.typical], borderline=[n_old + r for r in each.borderline])
            for each in latest.descriptions.at(level)
        ]
        by_name = dict(zip([*latest.themes, *history.themes], [*new[k:], *old[k:]], strict=True))
        return [*(a if a.typical else b for a, b in zip(old[:k], new, strict=False)), *map(by_name.__getitem__, themes)]

    # A CSV file's cells are all text, and would turn a workbook's numbers into text too.
    cells = latest.table.frame if history.table.separator else history.roles.for_writing(latest.table, "parquet")
    table = _stacked(history.table, replace(latest.table, frame=cells))
    frame, a, b = history.roles.typed(table), history.found, latest.found
    mentions = Mentions.joined([a.mentions, renumbered(b.mentions, n_old)])
    coordinates, coded = np.vstack([a.coordinates, b.coordinates]), np.append(a.is_coded, b.is_coded)
    corrections = dict(history.corrections)
    for stamp, new in latest.corrections.items():
        old = corrections.get(stamp, Correction(new.rows[:0], new.mentions[new.rows[:0]]))
        lines = Mentions.joined([old.mentions, renumbered(new.mentions, n_old)])
        corrections[stamp] = replace(old, rows=np.append(old.rows, new.rows + n_old), mentions=lines)
    return replace(
        history,
        table=table,
        frame=frame,
        found=Recognition(mentions, coordinates, np.append(a.outliers, b.outliers), coded=coded),
        corrections=corrections,
        totals=history.totals + replace(latest.totals, mentions=renumbered(latest.totals.mentions, 0)),
        descriptions=Described({level: described(level) for level in codebook.draft}, Plane(None)),
        fit=None,
        themes=themes,
        drifted=latest.drifted,
        mismatches=latest.mismatches,
        notes=latest.notes,
        by=latest.by or history.by,
        period=latest.period or history.period,
        inputs=latest.inputs,
        corpus=history.corpus
        and latest.corpus
        and history.corpus.joined(latest.corpus, frame[str(history.roles.text)]),
    )


def _stacked(old: Table, new: Table) -> Table:
    """A column that one of them lacks is blank in its rows."""

    def column(frame: pl.DataFrame, name: str) -> pl.Series:
        return frame.get_column(name, default=pl.Series(name, [None] * frame.height))

    names = dict.fromkeys([*old.frame.columns, *new.frame.columns])
    frame = pl.DataFrame([joined_column([column(old.frame, name), column(new.frame, name)]) for name in names])
    parts = (*(old.files or [old.name]), *(new.files or [new.name]))
    name = f"{parts[0]} and {len(parts) - 1} more"
    return replace(old, frame=frame, name=name, parts=parts, notes=(), origins=joined_origins([old, new]))
