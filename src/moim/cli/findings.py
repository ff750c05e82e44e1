"""A result in the terminal: the verdict first, then the notes, and last the groups."""

from collections.abc import Callable, Iterator, Sequence

import polars as pl
from rich import box
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from moim.cli.terminal import plain
from moim.report.brief import brief
from moim.report.changes import directions
from moim.report.redact import redact
from moim.report.words import Words, percent, signed, strings
from moim.results.groups import report_data, scoreboard
from moim.results.result import Result

_LISTED_GROUPS = 30
_BAR = 8
_VERDICT_STYLES = {"clear": "bold green", "weak": "bold yellow", "none": "bold red"}
_MARKS = {
    "rising": ("▲ rising", "bold magenta"),
    "falling": ("▼ falling", "cyan"),
    "spike": ("! spike", "magenta"),
    1: ("▲ grew", "bold magenta"),
    -1: ("▼ shrank", "cyan"),
}


def findings(result: Result) -> Iterator[RenderableType]:
    """The paragraphs to print."""
    nouns = strings("en")["nouns"]["table" if result.run.roles.text is None else "text"]
    data = report_data(result.run, result.model)
    yield _verdict(result, nouns, data.verdict_key) if result.run.fit else _changes(result, nouns)
    if sentences := brief(data, data.main, Words(data, "en")).sentences:
        yield Text("\n").join(plain(redact(sentence)) for sentence in sentences)
    facts = Table.grid(padding=(0, 2))
    facts.add_column(style="dim", no_wrap=True)
    facts.add_column(overflow="fold")
    for title, fact in _facts(result, nouns, by_words=data.by_words):
        facts.add_row(title, plain(fact))
    if facts.row_count:
        yield facts
    yield groups_table(result.groups, () if result.run.fit else directions(data))


def _count(n: int, nouns: dict[str, str], noun: str) -> str:
    return f"{n:,} {nouns[noun if n == 1 else f'{noun}s']}"


def _verdict(result: Result, nouns: dict[str, str], key: str | None) -> Text:
    words, verdict = strings("en")["page"], result.verdict
    groups = _count(sum(not topic.general for topic in result.model.grouping.topics), nouns, "group")
    rows = _count(result.run.totals.n_rows, nouns, "row")
    found = f"No real {nouns['groups']} in {rows}." if verdict == "none" else f"{groups} in {rows}."
    advice = words[f"advice_{key}"].format(**nouns)
    return Text.assemble((f"Verdict: {verdict}. ", _VERDICT_STYLES[verdict]), (found, "bold"), "\n", advice)


def _changes(result: Result, nouns: dict[str, str]) -> Text:
    themes = len(result.run.themes)
    found = f"{themes or 'No'} new theme{'s' * (themes != 1)} in {_count(result.run.totals.n_rows, nouns, 'row')}."
    if result.run.mismatches and not themes:
        found = f"These {nouns['rows']} do not match the model. The notes say how."
    doubt = f"Verdict: none. The model found no real {nouns['groups']}. " * (result.verdict == "none")
    return Text.assemble((doubt, _VERDICT_STYLES["none"]), (found, "bold"))


def _facts(result: Result, nouns: dict[str, str], *, by_words: bool) -> Iterator[tuple[str, str]]:
    run, totals = result.run, result.run.totals
    if run.fit:
        consensus = scoreboard(run, result.model)[0]
        if consensus.ari is not None:
            yield "Score", f"ARI {consensus.ari:.3f}, AMI {consensus.ami:.3f}"
    if len(result.levels) > 1:
        shown = {result.model.level: " (shown)"}
        yield "Levels", ", ".join(f"{level} {count}{shown.get(level, '')}" for level, count in result.levels.items())
    if totals.n_outliers:
        far = "far from every" if run.fit else "that fit no known"
        fate = "of substance that no topic covers" if by_words else f"{far} {nouns['group']}, kept in the nearest"
        yield "Outliers", f"{_count(totals.n_outliers, nouns, 'row')} {fate}"
    if totals.n_empty:
        yield "Empty", f"{_count(totals.n_empty, nouns, 'row')}, kept with group -1"
    yield from (("Note", note) for note in run.notes)


def groups_table(groups: pl.DataFrame, moves: Sequence[int] = (), limit: int | None = _LISTED_GROUPS) -> Table:
    """The first `limit` groups, and any other that is new or on the move."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True, header_style="dim")
    figures: dict[str, tuple[str, Callable[[float], str]]]
    figures = {"share_before": ("Before", percent), "rating": ("Rating", "{:.1f}".format)}
    figures["money_share"] = "Money", percent
    figures = {"stability": ("Stability", "{:.2f}".format), "negative": ("Complaints", "{:,}".format), **figures}
    figures["impact"] = "Impact", signed
    figures["quality"] = "Quality", "{:.2f}".format
    figures = {name: shown for name, shown in figures.items() if name in groups}
    if "share_before" in figures or "negative" in figures:
        del figures["stability"]
    table.add_column("#", justify="right", style="dim", no_wrap=True)
    table.add_column("Name", overflow="fold", max_width=70)
    counted = "mentions" if "mentions" in groups else "size"
    for title in (counted.title(), "Share", "", *(title for title, _ in figures.values()), ""):
        table.add_column(title, justify="right" if title else "left", no_wrap=True)
    largest, hidden = max(1, *groups[counted]), 0
    for i, group in enumerate(groups.iter_rows(named=True)):
        mark = (
            ("★ new", "bold yellow") if group.get("new") else _MARKS.get(moves[i] if moves else group.get("trend", ""))
        )
        if limit and i >= limit and not mark:
            hidden += 1
            continue
        table.add_row(
            str(group["group"]),
            plain(group["name"]),
            f"{group[counted]:,}",
            percent(group["share"]),
            Text("━" * -(-_BAR * group[counted] // largest), "cyan"),
            *("" if group[name] is None else show(group[name]) for name, (_, show) in figures.items()),
            Text(*mark or ()),
        )
    if hidden:
        table.add_row("", Text(f"and {hidden:,} smaller ones, listed in the report", "dim"))
    return table
