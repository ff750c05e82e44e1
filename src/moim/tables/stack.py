"""Several files with the same columns, as one table."""

from dataclasses import replace

import polars as pl

from moim.core.errors import MoimError
from moim.tables import words
from moim.tables.cells import as_text
from moim.tables.dates import clock_text
from moim.tables.table import Table, check_memory, joined_origins


def stacked(tables: list[Table]) -> Table:
    """The rows of one table after another, with the names and the format of the first."""
    first = tables[0]
    if len(tables) == 1:
        return first
    check_memory(sum(int(table.frame.estimated_size()) for table in tables))
    frames = [_matched(table, first) for table in tables]
    frame = pl.DataFrame([joined_column([frame[name] for frame in frames]) for name in first.frame.columns])
    sizes = ", ".join(f"{table.name} ({table.frame.height:,} rows)" for table in tables)
    notes = (f"Read in this order: {sizes}.", *(f"{table.name}: {note}" for table in tables for note in table.notes))
    name = f"{first.name} and {len(tables) - 1} more"
    parts = tuple(table.name for table in tables)
    return replace(first, frame=frame, name=name, notes=notes, parts=parts, origins=joined_origins(tables))


def _matched(table: Table, first: Table) -> pl.DataFrame:
    """The table's frame under the first one's names, which may differ in case, spacing or Unicode form."""
    wanted, own = first.frame.columns, table.frame.columns
    spare = {words.key(name): name for name in wanted if name not in table.frame}
    names = [name if name in first.frame else spare.pop(words.key(name), name) for name in own]
    if odd := sorted(set(names) ^ set(wanted)):
        shown = ", ".join(repr(name[:40]) for name in odd[:10])
        raise MoimError(f"Only one of {first.name} and {table.name} has {shown}. Give files with the same columns.")
    return table.frame.rename(dict(zip(own, names, strict=True)))


def joined_column(parts: list[pl.Series]) -> pl.Series:
    """Parts of different types become text, so that no cell is lost, unless all are numbers or all are dates."""
    types = {part.dtype for part in parts if part.count()}
    if not (len(types) <= 1 or all(t.is_numeric() for t in types) or all(t in (pl.Date, pl.Datetime) for t in types)):
        parts = [clock_text(part) if part.dtype == pl.Duration else as_text(part) for part in parts]
    typed = (part if part.count() else pl.Series(part.name, [None] * len(part)) for part in parts)
    return pl.concat([part.to_frame() for part in typed], how="vertical_relaxed").to_series()
