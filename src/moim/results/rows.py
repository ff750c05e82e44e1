"""The tables with a line for each row and for each mention. A result and a folder's partitions share them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from moim.codebook.codebook import Codebook
from moim.codebook.recogniser import Recognition
from moim.core.types import Array
from moim.features.text.tone import TONES


def _picked(values: Sequence[object], positions: Array, dtype: type[pl.DataType]) -> pl.Series:
    """Position -1 gives null."""
    return pl.Series([*values, None], dtype=dtype).gather(positions)


def labels(codebook: Codebook, found: Recognition) -> Array:
    """The number of each row's main group, or -1."""
    main = found.mentions.at(codebook.grouping, codebook.level).per_row(len(found.outliers))
    return np.array([*codebook.grouping.numbers, -1])[main]


def added_columns(codebook: Codebook, found: Recognition, themes: Sequence[str] | None) -> pl.DataFrame:
    """What a run adds to its rows. With `themes` None there is no column for them."""
    grouping, n_rows = codebook.grouping, len(found.outliers)
    mentions = found.mentions.at(grouping, codebook.level)
    main = mentions.per_row(n_rows)
    columns = {
        "group": _picked(grouping.numbers, main, pl.Int64).fill_null(-1),
        "group_name": _picked(grouping.names, main, pl.String),
        "confidence": mentions.per_row(n_rows, "confidence", missing=0).astype(float).round(4),
        "outlier": found.outliers,
        "x": found.coordinates[:, 0].astype(float).round(4),
        "y": found.coordinates[:, 1].astype(float).round(4),
    }
    if codebook.coder.roles.text is not None:
        second = mentions.per_row(n_rows, rank=1)
        columns["second_group"] = _picked(grouping.numbers, second, pl.Int64)
        columns["second_group_name"] = _picked(grouping.names, second, pl.String)
    if themes is not None:
        columns["new_theme"] = _picked(themes, mentions.theme_of(n_rows), pl.String)
    return pl.DataFrame(columns, nan_to_null=True)


def mentions_frame(
    codebook: Codebook, found: Recognition, themes: Sequence[str] | None, first_row: int = 0
) -> pl.DataFrame:
    """A line for each group of each row. A table's rows have no spans and no tone."""
    grouping = codebook.grouping
    mentions = found.mentions.at(grouping, codebook.level)
    frame = pl.DataFrame(
        {
            "row": mentions.row.astype(np.int64) + first_row,
            "group": _picked(grouping.numbers, mentions.group, pl.Int64).fill_null(-1),
            "group_name": _picked(grouping.names, mentions.group, pl.String),
            "start": mentions.start.astype(np.int64),
            "end": mentions.end.astype(np.int64),
            "confidence": mentions.confidence.astype(float).round(4),
            "tone": _picked([*TONES.values()], mentions.tone + 1, pl.String),
        }
    )
    if codebook.coder.roles.text is None:
        frame = frame.with_columns(
            start=pl.lit(None, pl.Int64), end=pl.lit(None, pl.Int64), tone=pl.lit(None, pl.String)
        )
    return frame if themes is None else frame.with_columns(new_theme=_picked(themes, mentions.theme, pl.String))


def codebook_frame(codebook: Codebook) -> pl.DataFrame:
    """A row for each topic but a general one. A topic that is alone under a parent of its own name has no parent."""
    coarser, parents = codebook.coarser(), codebook.parents()
    lines = []
    for i, topic in enumerate(codebook.grouping.topics):
        parent = coarser.topics[parents[i]] if coarser else None
        alone = parent is None or parent.general or (parent.name == topic.name and parents.count(parents[i]) == 1)
        lists = ", ".join(topic.words), ", ".join(topic.not_words), "\n".join(topic.examples)
        cells = topic.name, topic.description, *lists, parent.name if parent and not alone else None
        if not topic.general:
            lines.append([topic.number, *(cell or None for cell in cells)])
    texts = dict.fromkeys(("name", "description", "words", "not_words", "examples", "parent"), pl.String)
    return pl.DataFrame(lines, {"number": pl.Int64, **texts}, orient="row")


def beside(frame: pl.DataFrame, added: pl.DataFrame) -> pl.DataFrame:
    """An added column whose name the input has already is called moim_group, moim_x and so on."""
    taken = set(frame.columns)

    def free(name: str) -> str:
        return free(f"moim_{name}") if name in taken else name

    return frame.hstack(added.rename(free))
