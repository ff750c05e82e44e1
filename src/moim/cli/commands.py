"""The `moim` command: arguments, progress and exit codes. Each command imports what it needs, so --help is quick."""

import atexit
import gc
import sys
import threading
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import moim
from moim.cli.arguments import (
    By,
    Copy,
    Encoding,
    Files,
    Folder,
    Format,
    HeaderRow,
    Lang,
    Level,
    ModelFile,
    Period,
    Results,
    Scheduler,
    Sheet,
    Vectors,
    option,
)
from moim.cli.terminal import console, plain, progress
from moim.core.errors import MoimError, explained

if TYPE_CHECKING:
    from moim.pipeline.api import Model
    from moim.results.result import Result

app = typer.Typer(
    add_completion=False, pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]}
)


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False
) -> None:
    """Find the groups in comments or in a table, name them, and know how far to trust them."""
    if version:
        typer.echo(f"moim {moim.__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())


@app.command("open")
def open_workbench(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[DIR]", help="Results to open, or a folder to keep results in. By default ~/moim."),
    ] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
    lang: Annotated[str | None, option("Options", "ko|en", "By default the browser's language.", "--lang")] = None,
    model: Annotated[
        str | None, option("Options", "NAME", "For new results of comments, as in analyze.", "--model")
    ] = None,
) -> None:
    """Open the workbench in the browser: drop in a file, read the comments, and fix the topics by clicking."""
    from moim.workbench.server import workbench

    _check_language(lang)
    with workbench(folder, lang=lang, model=model) as opened:
        console().print("The workbench is at", plain(opened.url, "bold"), soft_wrap=True)
        console().print("Keep this window open. Every edit is saved at once; Ctrl-C stops.")
        if not no_browser:  # some browsers return only when they are closed
            threading.Thread(target=webbrowser.open, args=[opened.url], daemon=True).start()
        opened.serve()
        with progress(console(), "Closing"):
            opened.tidy()


@app.command()
def analyze(
    files: Files,
    text: Annotated[
        str | None, option("Input", "COL", "The column of comments. By default it is looked for.", "--text")
    ] = None,
    label: Annotated[
        str | None, option("Input", "COL", "A column to score the groups against, never fitted on.", "--label")
    ] = None,
    date: Annotated[str | None, option("Input", "COL", "The column of dates, for trends.", "--date")] = None,
    codebook: Annotated[
        Path | None, option("Comments", "FILE", "Your own topics: names, descriptions, words.", "--codebook")
    ] = None,
    coded: Annotated[
        str | None, option("Comments", "COL", "A column with your codes for some comments.", "--coded")
    ] = None,
    rating: Annotated[
        str | None, option("Input", "COL", "The column of ratings. By default it is looked for.", "--rating")
    ] = None,
    columns: Annotated[list[str] | None, option("Input", "A,B", "Use only these columns.")] = None,
    exclude: Annotated[list[str] | None, option("Input", "A,B", "Leave these columns out.")] = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    header_row: HeaderRow = None,
    scheduler: Scheduler = None,
    n_groups: Annotated[
        int | None, option("Groups", "N", "How many groups. By default the data decides.", "--groups", "-k")
    ] = None,
    level: Level = None,
    seed: Annotated[int, option("Groups", "N", "The random seed, by default 0.", "--seed")] = 0,
    model: Annotated[
        str | None, option("Comments", "NAME", "A sentence-transformers name or folder, or none.", "--model")
    ] = None,
    vectors: Vectors = None,
    words: Annotated[
        list[str] | None, option("Comments", "A,B", "Names and slang to keep whole, or a .txt of them.")
    ] = None,
    stop_words: Annotated[list[str] | None, option("Comments", "A,B", "Words to ignore, or a .txt of them.")] = None,
    by: By = None,
    period: Period = None,
    output: Folder = None,
    format: Format = None,
    lang: Lang = None,
) -> None:
    """Find the groups in a file. Writes a report, the rows with their groups, and a model."""
    file = files[0]
    folder = output or Path(f"{file.resolve().stem}-moim")
    with progress(console()):
        options: dict[str, Any] = {
            "text": text,
            "label": label,
            "date": date,
            "codebook": codebook,
            "coded": coded,
            "rating": rating,
            "by": by,
            "period": period,
            "n_groups": n_groups,
            "random_state": seed,
            "level": level or "recommended",
            "columns": columns,
            "exclude": exclude,
            "model": model,
            "words": _listed_words(words or []),
            "stop_words": _listed_words(stop_words or []),
            "sheet": sheet,
            "encoding": encoding,
            "header_row": header_row,
        }
        _check_language(lang)
        if _is_partitioned(files, scheduler, vectors):
            result = moim.analyze_folder(file, folder, scheduler=scheduler, format=format, lang=lang, **options)
        else:
            _check_folder(files, folder, format)
            result = moim.analyze(files, vectors=vectors, **options)
            result.write(folder, format, lang)
    _show(result, folder)


@app.command()
def assign(
    model: ModelFile,
    files: Files,
    sheet: Sheet = None,
    encoding: Encoding = None,
    header_row: HeaderRow = None,
    scheduler: Scheduler = None,
    level: Level = None,
    vectors: Vectors = None,
    by: By = None,
    period: Period = None,
    output: Folder = None,
    format: Format = None,
    lang: Lang = None,
    append: Annotated[
        bool,
        typer.Option("--append", help="Add the rows to those in MODEL's folder, or in -o.", rich_help_panel="Output"),
    ] = False,
) -> None:
    """Give new rows a model's groups, and see which groups grew or shrank and which themes are new."""
    file = files[0]
    folder = output or Path(f"{file.resolve().stem}-assigned")
    with progress(console(), "Opening the model"):
        if model.suffix != ".moim" and model.is_file() and (file.suffix == ".moim" or (file / "model.moim").exists()):
            raise MoimError(f"The model comes first: moim assign {file} {model}")
        fitted = _load(model, level)
        _check_language(lang)
        if append:
            if _is_partitioned(files, scheduler, vectors):
                raise MoimError("--append takes files that fit in memory. Assign the whole folder without it.")
            folder = output or _history_of(model)
            reading: dict[str, Any] = {
                "vectors": vectors,
                "sheet": sheet,
                "encoding": encoding,
                "header_row": header_row,
            }
            latest = moim.append(folder, files, model=fitted, format=format, lang=lang, by=by, period=period, **reading)
            if latest is None:
                return
            result = latest
        elif _is_partitioned(files, scheduler, vectors):
            result = moim.assign_folder(
                fitted, file, folder, scheduler=scheduler, format=format, lang=lang, by=by, period=period
            )
        else:
            _check_folder(files, folder, format, fitted)
            result = fitted.assign(
                files, by=by, period=period, vectors=vectors, sheet=sheet, encoding=encoding, header_row=header_row
            )
            result.write(folder, format, lang)
    _show(result, folder)
    if append:
        console().print("These rows alone:", plain(folder / "latest.html", "bold"), soft_wrap=True)


@app.command()
def learn(folder: Results, lang: Lang = None) -> None:
    """Take in what you changed in DIR's codebook and rows files, and write its results anew."""
    with progress(console(), "Opening the results"):
        _check_language(lang)
        changes = moim.learn(folder, lang=lang)
    for change in changes or ["No topic was changed."]:
        console().print(plain(change), soft_wrap=True)
    console().print("\nReport:", plain(folder / "report.html", "bold"), soft_wrap=True)


@app.command()
def split(
    folder: Results,
    group: Annotated[str, typer.Argument(metavar="GROUP", help="Its number or its name.")],
    words: Annotated[
        str | None, option("Options", "A,B", "Split off the comments with one of these words.", "--words")
    ] = None,
    name: Annotated[str | None, option("Options", "NAME", "Of what the words split off.", "--name")] = None,
    lang: Lang = None,
) -> None:
    """Split a group into its subgroups, or by words, and write DIR's results anew."""
    _edit_results(folder, lang, lambda result: result.split(_group(group), words or (), name))


@app.command()
def drop(
    folder: Results,
    group: Annotated[str, typer.Argument(metavar="GROUP", help="Its number or its name.")],
    lang: Lang = None,
) -> None:
    """Drop a group, and write DIR's results anew."""
    _edit_results(folder, lang, lambda result: result.drop(_group(group)))


@app.command()
def undo(folder: Results, lang: Lang = None) -> None:
    """Take back the last edit, and write DIR's results anew."""
    undone = _edit_results(folder, lang, lambda result: result.undo()).model.undone[-1]
    console().print(plain(f"Undid: {undone}"), soft_wrap=True)


@app.command()
def groups(model: ModelFile, level: Level = None) -> None:
    """List a model's groups."""
    _list(_load(model, level))


@app.command()
def rename(
    model: ModelFile,
    group: Annotated[str, typer.Argument(metavar="GROUP", help="Its number or its name.")],
    name: Annotated[str, typer.Argument(metavar="NAME", help="Its new name.")],
    level: Level = None,
    output: Copy = None,
) -> None:
    """Rename a group in a saved model."""
    _edit(model, level, output, lambda fitted: fitted.rename({_group(group): name}))


@app.command()
def merge(
    model: ModelFile,
    groups: Annotated[list[str], typer.Argument(metavar="GROUP...", help="Two or more numbers or names.")],
    name: Annotated[
        str | None, option("Options", "NAME", "By default the name of the lowest-numbered one.", "--name")
    ] = None,
    level: Level = None,
    output: Copy = None,
) -> None:
    """Merge groups in a saved model. The other groups keep their numbers."""
    _edit(model, level, output, lambda fitted: fitted.merge(*map(_group, groups), name=name))


@app.command()
def demo(
    output: Annotated[
        Path, option("Options", "DIR", "Where results go, by default moim-demo.", "--output", "-o")
    ] = Path("moim-demo"),
    lang: Lang = None,
) -> None:
    """Analyse some model-written Korean comments and scikit-learn's digits. Needs no network."""
    screen = console()
    for name, title in (("comments", "Korean comments on a shop (model-written)"), ("digits", "Handwritten digits")):
        screen.print(plain(title, "bold underline"))
        with progress(screen):
            from moim.cli import demo

            _check_language(lang)
            _check_folder([Path(name)], output / name, "csv")
            result = getattr(demo, name)()
            result.write(output / name, "csv", lang)
        _show(result, output / name)
        screen.print()


def _listed_words(given: list[str]) -> list[str]:
    """Words are separated by commas, or in a .txt file with one a line."""
    from moim.tables.read import as_table

    words: list[str] = []
    for item in given:
        words.extend(as_table(item).frame.to_series() if item.lower().endswith(".txt") else item.split(","))
    return [word.strip() for word in words if word and word.strip()]


def _check_language(lang: str | None) -> None:
    from moim.report.words import LANGUAGES

    if lang not in (None, *LANGUAGES):
        raise MoimError(f"The report has no language {lang!r}. Choose {' or '.join(LANGUAGES)}.")


def _check_folder(files: list[Path], folder: Path, format: str | None, model: Model | None = None) -> None:
    """Refuse now what would otherwise be refused after the work."""
    from moim.results.folder import check_folder
    from moim.tables.write import FORMATS

    suffix = files[0].suffix.lower().removeprefix(".")
    kinds = dict.fromkeys(("xls", "xlsm", "xlsb", "ods", "sav", "zsav"), "xlsx") | dict.fromkeys(
        ("npy", "npz"), "parquet"
    )
    likely = suffix if suffix in FORMATS else kinds.get(suffix, "csv")
    check_folder(folder, format=format or likely, inputs=files, edits=model.edits if model else ())


def _is_partitioned(files: list[Path], scheduler: str | None, vectors: Path | None) -> bool:
    file = files[0]
    if len(files) > 1 and (scheduler or any(path.is_dir() for path in files)):
        raise MoimError("Folders and --scheduler take one path. Put all the Parquet files in one folder.")
    if scheduler and file.is_file() and file.suffix.lower() != ".parquet":
        raise MoimError(f"--scheduler runs Parquet files, and {file.name} is not one. Leave it out.")
    partitioned = bool(scheduler) or file.is_dir()
    if partitioned and vectors:
        raise MoimError("--vectors goes with a single file that fits in memory. Leave it out, or give one file.")
    return partitioned


def _show(result: Result, folder: Path) -> None:
    from moim.cli.findings import findings

    screen = console()
    for paragraph in findings(result):
        screen.print()
        screen.print(paragraph)
    screen.print("\nReport:", plain(folder / "report.html", "bold"), soft_wrap=True)


def _load(path: Path, level: str | None) -> Model:
    return moim.load(path).at(level) if level else moim.load(path)


def _group(given: str) -> int | str:
    return int(given) if given.isdecimal() else given


def _list(model: Model | Result) -> None:
    from moim.cli.findings import groups_table

    console().print(groups_table(model.groups, limit=None))


def _history_of(model: Path) -> Path:
    """The results that a model belongs to, or a folder beside a model that stands alone."""
    if model.is_dir():
        return model
    beside_rows = model.name == "model.moim" and model.with_name("rows.moim").exists()
    return model.parent if beside_rows else model.with_name(f"{model.stem}-history")


def _edit_results(folder: Path, lang: str | None, change: Any) -> Result:
    from moim.results.folder import written_format
    from moim.tables.outputs import locked

    with progress(console(), "Opening the results"), locked(folder):
        _check_language(lang)
        result: Result = change(moim.open(folder))
        result.write(folder, written_format(folder), lang)
    _list(result)
    console().print("\nReport:", plain(folder / "report.html", "bold"), soft_wrap=True)
    return result


def _edit(path: Path, level: str | None, output: Path | None, change: Any) -> None:
    """Edit one level, and leave the model opening at the level that it did."""
    from moim.tables.outputs import locked

    with locked(output or path):  # or of two edits at once, the later save would undo the other
        model = _load(path, None)
        edited = change(model.at(level or model.level))
        saved = edited.at(model.level).save(output or model.path)
    _list(edited)
    console().print(
        "\nSaved",
        plain(f"{saved}. For rows and a report with these groups, run moim learn or moim assign."),
        soft_wrap=True,
    )


def main(arguments: list[str] | None = None) -> int:
    """Run the command. A user's mistake exits 2 with one line on standard error, and Ctrl-C exits 130."""
    atexit.register(gc.freeze)  # or Python spends a second walking the libraries' objects as it exits
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # a console that lacks a character should not end the run
            stream.reconfigure(errors="replace")
    try:
        return int(app(arguments, prog_name="moim", standalone_mode=False, windows_expand_args=False) or 0)
    except (MoimError, OSError, MemoryError) as error:
        message = explained(error)
    except typer.TyperException as error:
        message = f"{error.format_message().rstrip('.')}. See moim --help."
    console(stderr=True).print(plain("moim:", "bold red"), plain(message), soft_wrap=True)
    return 2
