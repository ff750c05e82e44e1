"""Takes in what was changed, in Excel or elsewhere, in a folder's codebook and rows files."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from moim.codebook.codebook import Codebook
from moim.core.errors import MoimError
from moim.core.progress import notice, stage
from moim.pipeline.given import Line, read_codebook
from moim.results import editing
from moim.results.correcting import Change, correct
from moim.results.edited import edited
from moim.results.folder import changed_tables, written_format
from moim.results.result import Result
from moim.results.rows import added_columns, beside, codebook_frame
from moim.results.run import RUN_FILE, Run, as_written
from moim.tables import words
from moim.tables.cells import as_text
from moim.tables.codings import is_catch_all
from moim.tables.read import as_table
from moim.tables.write import unguarded

_WORDING = ("description", "words", "not_words", "examples")
# The columns of the rows file that say a comment's topics, by number and by name.
_SLOTS = (("group", "group_name"), ("second_group", "second_group_name"))
_LISTED = 20


def learn_folder(result: Result[Any], folder: Path, lang: str | None) -> list[str]:
    """Edit `result`, which was opened there, write it back, and say what changed. A mistake changes no file."""
    stage("Reading your changes")
    changed, changes = changed_tables(folder), list[str]()
    then = as_written(folder / RUN_FILE, result.model)
    if then.level not in result.levels:
        raise MoimError(f"The tables in {folder} are of a level that was undone since. Run moim assign.")
    working = result.at(then.level)
    for stem, take_in in (("codebook", _take_codebook), ("rows", _take_rows)):
        if len(names := [name for name in changed if name.startswith(f"{stem}.")]) > 1:
            raise MoimError(f"Both {' and '.join(names)} were changed in {folder}. Move one of them away.")
        for name in names:
            try:
                changes += take_in(working, then, folder / name)
            except MoimError as error:
                raise MoimError(f"{folder / name}: {error} Nothing was changed.") from error
    if others := [name for name in changed if not name.startswith(("codebook.", "rows."))]:
        notice(f"Changes to {' and '.join(others)} are not taken in. Edit the codebook or the rows.")
    working.write_over(folder, changed, format=written_format(folder), lang=lang)
    if changed:
        notice(f"Your {' and '.join(changed)} {'are' if changed[1:] else 'is'} kept under a numbered name.")
    return changes


def _read(path: Path) -> pl.DataFrame:
    """As trimmed text, without the apostrophes that kept a CSV file's cells from being formulas."""
    frame = as_table(path, header_row=1 if path.suffix in (".csv", ".tsv", ".xlsx") else None).frame
    return pl.DataFrame([_plain(column) for column in frame if not column.dtype.is_nested()])


def _plain(column: pl.Series) -> pl.Series:
    return unguarded(as_text(column).str.normalize("NFC")).str.strip_chars().fill_null("")


def _wording(line: Line) -> dict[str, Any]:
    return {key: line[key] for key in _WORDING if key in line}


def _take_codebook(result: Result[Any], then: Codebook, path: Path) -> Iterator[str]:
    """A line belongs to the topic of its number, or without one to that of its name. Lines of one name are merged."""
    lines, written = (
        read_codebook(path).lines,
        {line["group"]: line for line in read_codebook(codebook_frame(then)).lines},
    )
    number_of = {line["name"]: number for number, line in written.items()}
    if not all(line["name"] for line in lines):
        raise MoimError("A line has no name. Give it one, or delete the line to drop its topic.")
    kept: dict[str, Line] = {}
    new: list[Line] = []
    # Of a line and a copy that was made into a new topic, the one with the old name keeps the number.
    for line in sorted(lines, key=lambda line: number_of.get(line["name"]) != line.get("group")):
        number = line["group"] if line.get("group") in written else number_of.get(line["name"])
        if number is None and is_catch_all(line["name"]) and is_catch_all(line.get("parent") or line["name"]):
            continue  # the general group, which needs no line
        if number is None or number in kept:
            new.append(line)
        else:
            kept[number] = line
    for number, line in kept.items():
        old = _wording(written[number])
        if given := {key: value for key, value in _wording(line).items() if value != old[key]}:
            before = _mentions(result, int(number))
            result.reword(int(number), **given)
            after = _mentions(result, int(number))
            yield f"Changed the {' and '.join(given)} of {line['name']!r}: {before:,} comments before, {after:,} now."
    dropped = sorted(written.keys() - kept.keys(), key=int)
    # A new topic may take a dropped one's name, and the last topic cannot be dropped before there is another.
    for number in dropped if kept else ():
        result.drop(int(number))
        yield f"Dropped {written[number]['name']!r}."
    yield from _take_names(result, written, kept)
    for line in new:
        if line["name"] in result.run.themes and not line.get("words"):
            verb, _ = "Adopted", result.adopt(line["name"])
        else:
            verb, _ = "Added", result.add(line["name"], **_wording(line))
        yield f"{verb} {line['name']!r}: {_mentions(result, line['name']):,} comments."
    for number in () if kept else dropped:
        result.drop(int(number))
        yield f"Dropped {written[number]['name']!r}."
    parents = [*((line, written[number]["parent"]) for number, line in kept.items()), *((line, "") for line in new)]
    for line, former in parents:
        if (parent := line.get("parent", former)) != former:
            result.move(_current_name(result, then, line), parent or None)
            yield f"Moved {line['name']!r} " + (f"under {parent!r}." if parent else f"out of {former!r}.")


def _current_name(result: Result[Any], then: Codebook, line: Line) -> str:
    """A line's topic may have been renamed in the model since the file was written."""
    grouping = result.model.grouping
    return (
        line["name"] if line["name"] in grouping.names else grouping.names[_position(result.model, then, line["name"])]
    )


def _take_names(result: Result[Any], written: dict[str, Line], kept: dict[str, Line]) -> Iterator[str]:
    named, renames = defaultdict(list), dict[int | str, str]()
    for number in sorted(kept, key=int):
        named[kept[number]["name"]].append(number)
    for name, numbers in named.items():
        olds = [written[number]["name"] for number in numbers]
        if len(numbers) > 1:
            result.merge(*map(int, numbers))
            yield f"Merged {' and '.join(map(repr, olds))} as {name!r}."
        elif olds != [name]:
            yield f"Renamed {olds[0]!r} to {name!r}."
        if olds[0] != name:
            renames[int(numbers[0])] = name
    if renames:
        result.rename(renames)


def _mentions(result: Result[Any], group: int | str) -> int:
    model, totals = result.model, result.run.totals
    return int(totals.rows_in(model.counted(totals.mentions), len(model.grouping))[model.grouping.position(group)])


def _position(now: Codebook, then: Codebook, name: str) -> int:
    """Of a topic by the name that the files were written with, whatever became of it since, or else by a new name."""
    if name not in then.grouping.names:
        return editing.position(now.grouping, name)
    leaf = int(np.argmax(then.grouping.of_leaf == then.grouping.position(name)))
    return int(now.grouping.of_leaf[leaf]) if leaf < now.n_leaves else editing.position(now.grouping, name)


def _take_rows(result: Result[Any], then: Codebook, path: Path) -> Iterator[str]:
    """A row is known by its comment, so the file's order and any missing rows do not matter."""
    run, model = result.drafted, result.model
    if run.corpus is None:
        notice("A table's rows cannot be corrected, so the rows file is written anew.")
        return
    written, typed = _as_written(run, then, _read(path))
    wanted: dict[int, list[int]] = {}
    mentions = result.run.found.mentions.at(model.grouping, model.level)
    for line in _changed_lines(written, typed):
        old = written.row(line["row"], named=True)
        names = [name for slot in _SLOTS for name in _typed_topics(line, old, slot, then)]
        topics = list(dict.fromkeys(_position(model, then, name) for name in names))
        shown = {_position(model, then, old[name]) for _, name in _SLOTS if old[name]}
        # The file shows two topics of a comment. Any further ones stay.
        own = mentions.take(np.array([line["row"]])).group.tolist()
        topics += [each for each in own if each >= 0 and each not in shown and each not in topics]
        if wanted.setdefault(line["row"], topics) != topics:
            raise MoimError(
                f"Copies of the comment {old['text'][:40]!r} were given different topics. Give them the same."
            )
    if not wanted:
        return
    before, names = result.run.found.mentions.at(model.grouping, model.level), model.grouping.names
    of_comment, inverse = {run.corpus.inverse[row]: topics for row, topics in wanted.items()}, run.corpus.inverse
    # The line that was typed over may be that of any copy, also a coded one.
    copies = np.flatnonzero(run.found.is_coded & np.isin(inverse, list(of_comment))).tolist()
    listed = {row: of_comment[inverse[row]] for row in copies} | wanted
    correct(run, model, {row: Change(tuple(topics), (), (), {}) for row, topics in listed.items()})
    for row, topics in list(wanted.items())[:_LISTED]:
        old_names = [names[each] for each in before.take(np.array([row])).group if each >= 0]
        text = " ".join(written["text"][row].split())
        quoted, new_names = text[:30] + "…" * (len(text) > 30), [names[each] for each in topics]
        yield f"Corrected {quoted!r}: {_joined(old_names)} → {_joined(new_names)}."
    if len(wanted) > _LISTED:
        yield f"Corrected {len(wanted) - _LISTED:,} more comments."
    after = result.run.found.mentions.at(model.grouping, model.level)
    pairs = [(each.row.astype(np.int64) << 32) + each.group + 1 for each in (before, after)]
    if followers := len(np.setdiff1d(np.setxor1d(*pairs) >> 32, list(wanted))):
        yield f"{followers:,} similar {'comment' if followers == 1 else 'comments'} followed."


def _joined(names: Sequence[str]) -> str:
    return ", ".join(names) or "no topic"


def _as_written(run: Run, then: Codebook, frame: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The comments and their topics as they were written, and those of the same columns that `frame` has."""
    assert run.corpus
    added = added_columns(then, edited(replace(run), then).found, None)
    own = dict(zip(added.columns, beside(run.table.frame, added).columns[run.table.frame.width :], strict=True))
    text = next((name for name in frame.columns if words.key(name) == words.key(str(run.roles.text))), None)
    text = text or (run.table.frame.columns[0] if run.table.frame.width == 1 else "")
    if text not in frame or own["group_name"] not in frame:
        raise MoimError(f"It needs its columns {run.roles.text} and {own['group_name']}. Put them back.")
    present = [name for slot in _SLOTS for name in slot if own[name] in frame]
    written = pl.DataFrame([_plain(run.corpus.cells).alias("text"), *(_plain(added[n]) for s in _SLOTS for n in s)])
    written = written.with_row_index("row").with_columns(empty=run.found.empty)
    return written, frame.select(pl.col(text).alias("text"), *(pl.col(own[name]).alias(name) for name in present))


def _changed_lines(written: pl.DataFrame, typed: pl.DataFrame) -> list[Line]:
    """The lines whose topics no row with their comment was written with, each with the `row` of that comment."""
    typed = typed.join(written, on=typed.columns, how="anti", maintain_order="left").unique(maintain_order=True)
    # Saving as CSV in Excel turns emoji into question marks, so letters and digits alone may have to tell.
    letters = pl.col("text").str.replace_all(r"[^\p{L}\p{N}]+", "").alias("letters")
    typed, written = typed.with_columns(letters), written.with_columns(letters)
    known = typed["text"].is_in(written["text"].implode())
    loose = typed.filter(~known).join(written, on=typed.columns[1:], how="anti", maintain_order="left")
    exact = typed.filter(known).join(written["text", "row", "empty"].unique("text", keep="first"), on="text")
    first = written.filter(pl.col("letters") != "")["letters", "row", "empty"].unique("letters", keep="first")
    lines = pl.concat([exact, loose.join(first, on="letters", how="left")])
    if lost := lines.filter(pl.col("empty").fill_null(True)).height:
        notice(f"{lost:,} of the rows are left out, since their comment is empty or is not one of those analysed.")
    return lines.filter(~pl.col("empty")).sort("row").to_dicts()


def _typed_topics(line: Line, old: Line, slot: tuple[str, str], then: Codebook) -> list[str]:
    """The names in one pair of cells. The number counts only if it was changed and the name was not."""
    number, name = (str(line.get(column, old[column])) for column in slot)
    if name == old[slot[1]] and number != old[slot[0]]:
        return [] if number in ("", "-1") else [then.grouping.names[editing.position(then.grouping, number)]]
    return [name] if name in then.grouping.names else list(editing.listed(name))
