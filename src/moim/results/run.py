"""The rows of one `analyze` or `assign` and what was found in them, and the file that keeps both."""

import hashlib
import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import polars as pl

from moim.codebook.archive import read_archive, write_archive
from moim.codebook.codebook import Codebook
from moim.codebook.corpus import Corpus
from moim.codebook.edits import Edit
from moim.codebook.mentions import Mentions, Totals
from moim.codebook.recogniser import Recognition
from moim.codebook.topics import Grouping
from moim.core.errors import MoimError
from moim.core.types import Array, State
from moim.describe.facts import Description
from moim.features.text.encoder import TextEncoder
from moim.report.data import Treatment
from moim.results.descriptions import Described, Plane
from moim.results.diagnostics import Diagnostics
from moim.results.options import Options
from moim.tables.outputs import staged
from moim.tables.roles import Roles
from moim.tables.table import Table

RUN_FILE = "rows.moim"
# The fields of a run that are stored as they are.
_PLAIN = ("themes", "mismatches", "notes", "by", "period", "positions", "drifted", "n_fitted", "counted_under")


@dataclass(frozen=True)
class Fit:
    """How a run's groups were found."""

    options: Options
    diagnostics: Diagnostics
    columns: Sequence[Treatment]


class Descriptions(Protocol):
    def at(self, level: str) -> Sequence[Description]:
        """The level's groups, then the new themes."""

    @property
    def plane(self) -> Plane: ...


@dataclass(frozen=True)
class Correction:
    """What an edit says of single rows, which the model must not keep: their mentions, or a theme's new leaf."""

    rows: Array  # these have no mentions but the following
    mentions: Mentions  # those of other rows come before what they had
    adopted: tuple[str, int] | None = None

    def state(self) -> State:
        """Most are of one comment, and as lists those are far quicker to save by the thousand than as arrays."""
        columns = {"rows": self.rows, **vars(self.mentions)}
        stored = {key: values.tolist() if len(values) < 100 else values for key, values in columns.items()}
        return {"rows": stored.pop("rows"), "mentions": stored, "adopted": self.adopted}

    @classmethod
    def from_state(cls, state: State) -> Correction:
        adopted = state["adopted"] and tuple(state["adopted"])
        return cls(np.asarray(state["rows"], int), Mentions.of(**state["mentions"]), adopted)


@dataclass(frozen=True, kw_only=True)
class Run:
    """All the rows, or a sample of them with the totals of all. `edited` gives it as edits leave it."""

    table: Table
    roles: Roles
    frame: pl.DataFrame  # `roles.typed(table)`: the only cells that anything but `rows` may show
    found: Recognition
    totals: Totals
    descriptions: Descriptions
    fit: Fit | None = None  # None in an assign run
    themes: Sequence[str] = ()  # the names of the new ones
    drifted: Sequence[int] = ()  # a leaf of each topic whose comments no longer resemble the fitted ones
    mismatches: Sequence[str] = ()  # how the rows differ from what the model can read
    notes: Sequence[str] = ()
    by: Sequence[str] = ()  # the columns to compare by; without any, the most telling
    period: str | None = None  # of trends; by default it suits the dates
    inputs: Sequence[Path] = ()  # files that no output may replace
    positions: Array | None = None  # of a sample: each row's place in the input
    corpus: Corpus | None = None  # of comments
    n_fitted: int = 0  # this many rows, at the start, are all those that the model was fitted on
    corrections: dict[str, Correction] = field(default_factory=dict)  # by the stamp of their edit
    counted_under: Sequence[str] = ()  # of a sample: the stamps of the edits that its totals were counted with
    cache: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def is_sample(self) -> bool:
        return self.table.frame.height < self.totals.n_rows

    @property
    def shown_themes(self) -> Sequence[str] | None:
        """None if the rows get no column for themes: in a fit that suggests none."""
        return None if self.fit and not self.themes else self.themes

    def column(self, name: str | None) -> pl.Series | None:
        """New rows need not have the label, date or rating that the fitted ones had."""
        return self.frame.get_column(name, default=None) if name else None


def stamps(edits: Sequence[Edit]) -> tuple[str, ...]:
    """Of the edits that change mentions."""
    return tuple(edit.stamp for edit in edits if edit.stamp)


def write_run(run: Run, codebook: Codebook, path: Path) -> None:
    table, fit, cells = run.table, run.fit, io.BytesIO()
    objects = [name for name, dtype in table.frame.schema.items() if dtype == pl.Object]
    texts = (pl.Series(name, [v if v is None else str(v) for v in table.frame[name]], pl.String) for name in objects)
    table.frame.with_columns(texts).write_parquet(cells, compression="lz4", statistics=False)
    levels = {level: run.descriptions.at(level) for level in codebook.draft}
    state = {
        "draft": _fingerprint(codebook),
        "table": {key: value for key, value in vars(table).items() if key != "origins"}
        | {"frame": np.frombuffer(cells.getbuffer(), np.uint8)},
        "origins": table.origins,  # beside the table, where a release that does not know them passes them over
        "columns": [asdict(column) for column in run.roles.columns],
        "rating": run.roles.rating,
        "found": run.found.state(),
        "totals": vars(run.totals) | {"mentions": vars(run.totals.mentions)},
        "descriptions": Described(levels, run.descriptions.plane).state(),
        "fit": fit
        and {
            "options": asdict(fit.options),
            "diagnostics": fit.diagnostics.state(),
            "columns": [asdict(column) for column in fit.columns],
        },
        "corpus": run.corpus and run.corpus.state(),
        "corrections": _corrections_state(run, codebook),
        "written": {"level": codebook.level, "edits": [edit.state() for edit in codebook.edits]}
        | {"levels": {level: grouping.state() for level, grouping in codebook.groupings.items()}},
    }
    write_archive(state | {key: getattr(run, key) for key in _PLAIN}, path, kind="result")


def _corrections_state(run: Run, codebook: Codebook) -> State:
    return {stamp: each.state() for stamp in stamps(codebook.edits) if (each := run.corrections.get(stamp))}


def store_corrections(run: Run, codebook: Codebook, path: Path) -> None:
    """Add the corrected rows that a run's file lacks. What it says of the tables beside it stays true."""
    state, corrections = read_archive(path, dict, "result"), _corrections_state(run, codebook)
    if (
        state["draft"] != _fingerprint(codebook)
        or len(Recognition.from_state(state["found"]).outliers) != run.frame.height
    ):
        raise MoimError(f"{path.parent} holds other results than these. Write these to a folder of their own.")
    if corrections.keys() - state["corrections"].keys():
        with staged(path.parent) as scratch:
            write_archive(
                state | {"corrections": state["corrections"] | corrections}, scratch / path.name, kind="result"
            )


def stored_corrections(path: Path) -> set[str]:
    """Their stamps. A file that is missing or damaged has none to lose."""
    with suppress(MoimError):
        return read_archive(path, lambda state: set(state["corrections"]), "result")
    return set()


def read_run(path: Path, codebook: Codebook) -> Run:
    def build(state: State) -> Run | None:
        if state["draft"] != _fingerprint(codebook):
            return None
        stored: State = {
            key: tuple(value) if isinstance(value, list) else value for key, value in state["table"].items()
        }
        table = Table(pl.read_parquet(stored.pop("frame").tobytes()), **stored, origins=state.get("origins"))
        roles, found = Roles.from_state(state), Recognition.from_state(state["found"])
        if len(found.outliers) != table.frame.height or (found.mentions.row >= table.frame.height).any():
            raise ValueError("its parts do not fit together")
        if table.origins is not None and table.origins.shape != (table.frame.height, 2):
            raise ValueError("its row numbers do not fit its rows")
        if fit := state["fit"]:
            columns = [Treatment(**column | {"steps": tuple(column["steps"])}) for column in fit["columns"]]
            fit = Fit(Options(**fit["options"]), Diagnostics.from_state(fit["diagnostics"]), columns)
        frame, encoder, corpus = roles.typed(table), codebook.coder.encoder, None
        if isinstance(encoder, TextEncoder):
            corpus = Corpus.from_state(state["corpus"], frame[str(roles.text)], encoder)
        return Run(
            table=table,
            roles=roles,
            frame=frame,
            corpus=corpus,
            corrections={stamp: Correction.from_state(each) for stamp, each in state["corrections"].items()},
            found=found,
            totals=Totals(**state["totals"] | {"mentions": Mentions.of(**state["totals"]["mentions"])}),
            descriptions=Described.from_state(state["descriptions"]),
            fit=fit,
            **{key: state[key] for key in _PLAIN},
        )

    if (run := read_archive(path, build, "result")) is None:
        raise MoimError(f"The rows in {path.parent} were grouped by another model than the one there. Run moim assign.")
    return run


def as_written(path: Path, codebook: Codebook) -> Codebook:
    """The codebook as it was when the tables beside this file were written. Its fitted totals are not to be used."""

    def build(state: State) -> Codebook:
        written = state["written"]
        levels = {level: Grouping.from_state(each) for level, each in written["levels"].items()}
        edits = tuple(map(Edit.from_state, written["edits"]))
        then = replace(codebook)
        while then.edits:
            then.undo()
        return replace(then, groupings=levels, edits=edits, level=written["level"])

    return read_archive(path, build, "result")


def _fingerprint(codebook: Codebook) -> str:
    """The same for a codebook whatever its edits, and different for another fit."""
    cuts = [(level, grouping.of_leaf.tolist(), grouping.names) for level, grouping in codebook.draft.items()]
    stable = [float(topic.stability or 0) for topic in codebook.draft["recommended"].topics]
    return hashlib.sha256(ascii((cuts, stable, codebook.fitted.n_rows)).encode()).hexdigest()
