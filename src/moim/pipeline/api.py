"""The public calls: each makes a source of what it is given, and fits or assigns it."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from moim.codebook.codebook import MODEL_FILE, Codebook
from moim.core.errors import MoimError
from moim.core.forks import fork_safe
from moim.core.progress import notice, stage
from moim.features.encoding import read_vectors
from moim.pipeline.assign import assign
from moim.pipeline.fit import fit
from moim.pipeline.folder import opened_folder
from moim.pipeline.given import read_codebook
from moim.pipeline.history import appended, under_names_of, unseen_rows
from moim.pipeline.learn import learn_folder
from moim.pipeline.sources import Frame
from moim.results.folder import check_folder, written_format
from moim.results.groups import report_data
from moim.results.options import Options, as_typed
from moim.results.result import Result
from moim.results.rows import beside
from moim.results.run import RUN_FILE, Run, read_run
from moim.tables.outputs import locked
from moim.tables.read import as_table, paths_of
from moim.tables.table import Table


class Model(Codebook):
    """The groups of one fit. Get one from `moim.load` or `Result.model`."""

    @fork_safe
    def assign(
        self,
        data: Any,
        *,
        by: str | Sequence[str] | None = None,
        period: str | None = None,
        vectors: Any = None,
        sheet: str | None = None,
        encoding: str | None = None,
        header_row: int | None = None,
    ) -> Result[Model]:
        """Give new rows this model's groups and a place on its map, and look for new themes among them.

        `data` is anything that `analyze` takes; columns match by name. A row's group, confidence, outlier flag and
        place do not depend on the rows that come with it. The result has its own copy of the model.
        """
        source = _frame(data, vectors=vectors, sheet=sheet, encoding=encoding, header_row=header_row)
        return _result(self, assign(self, source, Options(by=by or (), period=period)))

    def __repr__(self) -> str:
        return f"<moim.Model: {self.levels[self.level]} groups of {self.fitted.n_rows:,} rows, {self.level} level>"


@fork_safe
def analyze(
    data: Any,
    text: str | None = None,
    label: Any = None,
    date: str | None = None,
    n_groups: int | None = None,
    random_state: int = 0,
    *,
    codebook: Any = None,
    coded: str | None = None,
    rating: str | None = None,
    by: str | Sequence[str] | None = None,
    period: str | None = None,
    level: str = "recommended",
    columns: Sequence[str] = (),
    exclude: Sequence[str] = (),
    model: str | None = None,
    vectors: Any = None,
    words: Sequence[str] = (),
    stop_words: Sequence[str] = (),
    sheet: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
) -> Result[Model]:
    """Find the groups in comments or in a table, name them, and say how far to trust them.

    Args:
        data: A path or a list of paths, a pandas or polars frame, a 2-D array, or a list of comments.
        text: The column of comments. By default it is looked for, and without one the other columns are clustered.
        label: A column to score the groups against, or a value for each row. It is never fitted on.
        date: The column for trends. By default the first column of dates.
        n_groups: How many groups to make. By default the data decides.
        random_state: The seed. The order of the rows and the number of threads change nothing.
        codebook: Your own topics: a path or frame with `name`, and optionally `description`, `words`, `not_words`,
            `examples` and `parent`.
        coded: A column with your codes for some comments. They are kept, and the rest are learnt from them.
        rating: The column of ratings, whose mean is given for each group. By default it is looked for.
        by: Columns to compare the groups by, such as a store or a brand. By default the most telling categories.
        period: Of trends: "day", "week", "month", "quarter" or "year". By default it suits the dates.
        level: The level to start at, "coarse", "recommended" or "fine", if the data has it.
        columns: The only columns to cluster by or, beside comments, to explain topics by.
        exclude: Columns to leave out.
        model: For comments: a sentence-transformers name or folder, or "none" to work from words alone.
        vectors: Your own embedding of each row's comment, as an array or the path of one.
        words: Names and slang to keep as one word.
        stop_words: Words that should neither group comments nor name topics.
        sheet: The sheet of a workbook, or the array of an .npz file.
        encoding: The encoding of a text file, if it is misread.
        header_row: The row with the columns' names, from 1, or 0 if there is none. By default it is looked for.

    Raises:
        MoimError: A `ValueError` that names what is wrong with the input or the options, and the cure.
    """
    options = Options(
        text=text,
        label=None if np.ndim(label) else label,
        date=date,
        codebook=_file_name(codebook),
        coded=coded,
        rating=rating,
        by=by or (),
        period=period,
        n_groups=n_groups,
        random_state=random_state,
        level=level,
        columns=columns,
        exclude=exclude,
        model=model,
        words=words,
        stop_words=stop_words,
        sheet=sheet,
        encoding=encoding,
        header_row=header_row,
    )
    given = None if codebook is None else read_codebook(codebook)
    source = _frame(data, vectors=vectors, sheet=options.sheet, encoding=encoding, header_row=header_row)
    source = replace(source, inputs=[*source.inputs, *(path.absolute() for path in paths_of(codebook))])
    if np.ndim(label):
        table, label = _with_label(source.table, label)
        source, options = replace(source, table=table), replace(options, label=label)
    return _result(*fit(source, options, given))


@fork_safe
def analyze_folder(
    folder: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    scheduler: Any = None,
    format: str | None = None,
    lang: str | None = None,
    **options: Any,
) -> Result[Model]:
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
    codes = options.pop("codebook", None)
    given, settings = None if codes is None else read_codebook(codes), Options(**options, codebook=_file_name(codes))
    with opened_folder(folder, output, scheduler=scheduler, format=format, options=settings) as source:
        check_folder(source.output, format=format or "parquet", inputs=paths_of(codes), edits=(), partitioned=True)
        codebook, run = fit(source, settings, given)
        source.write(run, codebook, format=format, lang=lang)
    return _result(codebook, run)


@fork_safe
def assign_folder(
    model: Model,
    folder: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    scheduler: Any = None,
    format: str | None = None,
    lang: str | None = None,
    by: str | Sequence[str] | None = None,
    period: str | None = None,
) -> Result[Model]:
    """`Model.assign` for a folder of Parquet files, as `analyze_folder` is `analyze`. New themes come from a sample."""
    with opened_folder(
        folder, output, scheduler=scheduler, format=format, options=Options(), edits=model.known_edits
    ) as source:
        run = assign(model, source, Options(by=by or (), period=period))
        source.write(run, model, format=format, lang=lang)
    return _result(model, run)


@fork_safe
def load(path: str | os.PathLike[str]) -> Model:
    """Open a saved model, or the one in a run's folder. Nothing in the file is run as code."""
    path = Path(path).expanduser()
    return Model.read(path / MODEL_FILE if path.is_dir() else path)


@fork_safe
def open(folder: str | os.PathLike[str]) -> Result[Model]:
    """The result that was written to a folder, with the edits made to its model since. Nothing is analysed again."""
    folder = Path(folder).expanduser()
    if not (folder / RUN_FILE).exists():
        raise MoimError(f"{folder} has no {RUN_FILE}. Give a folder of results, or make one with moim assign.")
    model = load(folder)
    return Result(model, read_run(folder / RUN_FILE, model))


@fork_safe
def learn(folder: str | os.PathLike[str], *, lang: str | None = None) -> list[str]:
    """Take in what was changed in a folder's codebook and rows files, write its results anew, and list the changes."""
    with locked(folder := Path(folder).expanduser()):
        return learn_folder(open(folder), folder, lang)


@fork_safe
def append(
    folder: str | os.PathLike[str],
    data: Any,
    *,
    model: Model | None = None,
    format: str | None = None,
    lang: str | None = None,
    **options: Any,
) -> Result[Model] | None:
    """Assign new rows and add them to a folder's results, whose trends then run over all of them.

    Args:
        folder: Results of `analyze` or `assign`. It may be new if there is a `model`.
        data: Anything that `analyze` takes. Rows that the folder has already are left out.
        model: By default the folder's.
        format: By default that of the folder's tables.
        lang: Of the reports.
        options: Those of `Model.assign`.

    Returns:
        The result of the new rows alone, whose report is the folder's `latest.html`; None if no row was new.
    """
    with locked(folder := Path(folder).expanduser()):
        model, format = model or load(folder), format or written_format(folder)
        if (folder / MODEL_FILE).exists() and written_format(folder) and not (folder / RUN_FILE).exists():
            raise MoimError(f"{folder} has no {RUN_FILE}, so its rows cannot be added to. Choose a new folder with -o.")
        history = read_run(folder / RUN_FILE, model) if (folder / RUN_FILE).exists() else None
        settings = Options(by=options.pop("by", None) or (), period=options.pop("period", None))
        source = _frame(data, **options)
        check_folder(
            folder, format=format or source.table.format or "csv", inputs=source.inputs, edits=model.known_edits
        )
        if history:
            table = under_names_of(source.table, history)
            if skipped := table.frame.height - len(rows := unseen_rows(table, history)):
                notice(f"{skipped:,} of the {table.frame.height:,} rows are in {folder} already, and are left out.")
            if not len(rows):
                return None
            vectors = None if source.vectors is None else np.asarray(read_vectors(source.vectors))[rows]
            source = replace(source, table=table.take(rows), vectors=vectors)
        latest = _result(model, assign(model, source, settings))
        report_data(latest.run, latest.model)  # rows that give no report are refused before any file changes
        if history and history.fit:  # only the first report says why the groups should be believed
            _result(model, history).report(folder / "first.html", lang)
        _result(model, appended(history, latest.drafted, model) if history else latest.drafted).write(
            folder, format, lang
        )
        latest.report(folder / "latest.html", lang)
    return latest


def _file_name(codebook: Any) -> str | None:
    return next(map(as_typed, paths_of(codebook)), None)


def _result(codebook: Codebook, run: Run) -> Result[Model]:
    return Result(Model(**vars(codebook)), run)


def _frame(
    data: Any,
    *,
    vectors: Any = None,
    sheet: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
) -> Frame:
    stage("Reading the data")
    paths = [path.absolute() for given in (data, vectors) for path in paths_of(given)]
    table = as_table(data, sheet=sheet, encoding=encoding, header_row=header_row)
    flags = (*table.flags, *(word for path in paths_of(vectors) for word in ("--vectors", as_typed(path))))
    return Frame(replace(table, parts=tuple(map(as_typed, paths_of(data))), flags=flags), vectors, paths)


def _with_label(table: Table, values: Any) -> tuple[Table, str]:
    """The table with the values as its last column, and that column's name."""
    if np.shape(values) != (table.frame.height,):
        raise MoimError(f"label has shape {np.shape(values)}. Give a column's name or {table.frame.height:,} values.")
    frame = beside(table.frame, as_table({"label": list(values)}).frame)
    return replace(table, frame=frame), frame.columns[-1]
