"""A run's groups under a codebook's names: every figure about them, and the report's data."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps
from pathlib import PurePath

import numpy as np
import polars as pl

from moim.codebook.by_cues import CueRecogniser
from moim.codebook.codebook import Codebook
from moim.codebook.mentions import Mentions, Totals
from moim.core.errors import MoimError
from moim.core.types import Array
from moim.describe.crosstabs import compared
from moim.describe.facts import Crosstab, Membership, Money, Rating
from moim.describe.profiles import money_shares, number_traits, over_represented
from moim.describe.ratings import ratings
from moim.describe.trends import trends
from moim.features.table import TableEncoder
from moim.report.data import Evidence, Group, Level, ReportData, Rows, Score
from moim.results.options import Options, as_typed, shell_command
from moim.results.quotes import telling_rows
from moim.results.run import Run


def _once_a_cut[T](function: Callable[[Run, Codebook], T]) -> Callable[[Run, Codebook], T]:
    """For what depends on how the leaves are grouped, and not on the names."""

    @wraps(function)
    def call(run: Run, codebook: Codebook) -> T:
        key = function.__name__, codebook.level, codebook.grouping.of_leaf.tobytes()
        if key not in run.cache:
            run.cache[key] = function(run, codebook)
        return run.cache[key]

    return call


def _members(mentions: Mentions, k: int, empty: Array) -> Membership:
    return Membership(mentions.row, mentions.group, k, np.flatnonzero(~empty))


def _ratings(codebook: Codebook, totals: Totals, k: int) -> list[Rating | None]:
    members = _members(codebook.counted(totals.mentions), k, totals.empty)
    return ratings(codebook.coder.roles.rating or "", members, totals.ratings)


@_once_a_cut
def _figures(run: Run, codebook: Codebook) -> list[Group]:
    """The level's groups and then the new themes, under the names that their rows suggest."""
    grouping, roles, totals = codebook.grouping, run.roles, run.totals
    k, mentions = len(grouping) + len(run.themes), codebook.counted(run.found.mentions)
    described = run.descriptions.at(codebook.level)

    def present(*names: str | None) -> pl.DataFrame:
        return pl.DataFrame([run.frame[name] for name in names if name and name in run.frame])

    members, counted = _members(mentions, k, run.found.empty), codebook.counted(totals.mentions)
    sizes, means = totals.rows_in(counted, k), _ratings(codebook, totals, k)
    positive, negative = (totals.rows_in(counted[counted.tone == tone], k) for tone in (1, -1))
    praise, complaints = (telling_rows(run, mentions, [d.keywords for d in described], tone) for tone in (1, -1))
    common = over_represented(present(roles.label, *roles.context), members)
    money: list[Money | None] = [None] * k
    if roles.text is None:
        money = money_shares(present(*roles.features, *roles.context), members)
        numbers = number_traits(present(*roles.context), mentions.per_row(run.frame.height), k)
        described = [replace(d, traits=(*d.traits, *more)) for d, more in zip(described, numbers, strict=True)]
    moves = trends(
        totals.days, _members(counted, k, totals.empty), totals.count, moments=totals.ratings, period=run.period
    )
    return [
        Group(
            each.name,
            int(sizes[i]),
            keywords=each.keywords,
            traits=(*each.traits, *common[i]),
            ratings=tuple(filter(None, [means[i]])),
            positive=int(positive[i]),
            negative=int(negative[i]),
            praise=praise[i],
            complaints=complaints[i],
            money=money[i],
            trend=moves[i],
            typical=each.typical,
            borderline=each.borderline,
        )
        for i, each in enumerate(described)
    ]


def generated_names(run: Run, codebook: Codebook) -> set[str]:
    """Those that moim gave, whose own words may be translated."""
    coded = run.fit and run.fit.diagnostics.quality  # then the draft is of the user's codes
    drafted = [] if coded else [name for level in codebook.draft.values() for name in level.names]
    return {*drafted, *run.themes, *(topic.name for topic in codebook.grouping.topics if topic.general)}


def groups(run: Run, codebook: Codebook) -> list[Group]:
    """The groups of the codebook's level, then the new themes."""
    topics, figures = codebook.grouping.topics, _figures(run, codebook)
    parents, before, unknown = codebook.parents(), codebook.groups["share"], codebook.uncounted()
    rated = [None] * len(topics) if run.fit else _ratings(codebook, codebook.fitted, len(topics))
    quality = run.fit.diagnostics.quality_in(codebook.grouping) if run.fit else [None] * len(topics)
    generated = generated_names(run, codebook)
    known = [
        replace(
            group,
            **{key: getattr(topic, key) for key in ("number", "name", "stability", "words", "general")},
            parent=parents[i] if parents and run.fit else None,
            quality=quality[i],
            named_by_user=topic.name not in generated,
            share_before=None if run.fit or unknown[i] else before[i],
            rating_before=earlier.inside if (earlier := rated[i]) else None,
            trend=replace(group.trend, shift=None, spike=None) if topic.general and group.trend else group.trend,
        )
        for i, (topic, group) in enumerate(zip(topics, figures, strict=False))
    ]
    return known + [
        replace(group, number=topics[-1].number + 1 + i, name=run.themes[i], new=True)
        for i, group in enumerate(figures[len(topics) :])
    ]


def crosstabs(run: Run, codebook: Codebook, by: Sequence[str] = ()) -> list[Crosstab]:
    """Of the rows at hand, by these columns, or else by the run's, or else by the most telling."""
    roles, topics, mentions = run.roles, codebook.grouping.topics, codebook.counted(run.found.mentions)
    tested = np.array([*(not topic.general for topic in topics), *[True] * len(run.themes)])
    trend, asked = _figures(run, codebook)[0].trend, [name for name in by or run.by if name in run.frame]
    return compared(
        run.frame.select(name for name in run.frame.columns if name != roles.text),
        asked,
        _members(mentions, len(tested), run.found.empty),
        mentions.tone,
        tested=tested,
        grouped_by=roles.features,
        period=trend.unit if trend else "month",
    )


@_once_a_cut
def _own_crosstabs(run: Run, codebook: Codebook) -> list[Crosstab]:
    return crosstabs(run, codebook)


@_once_a_cut
def scoreboard(run: Run, codebook: Codebook) -> list[Score]:
    if run.fit is None:
        return []
    main = codebook.counted(run.found.mentions).per_row(run.frame.height)
    diagnostics, label = run.fit.diagnostics, run.column(run.roles.label)
    if "members" not in run.cache:
        run.cache["members"] = diagnostics.members(run.found.nearest, label, main >= 0)
    return diagnostics.scoreboard(codebook.level, codebook.grouping, main, label, run.cache["members"])


def report_data(run: Run, codebook: Codebook) -> ReportData:
    table, totals = run.table, run.totals
    if totals.n_rows == totals.n_empty:
        raise MoimError(f"Every row of {table.name} is empty, so there is nothing to report. Check the file.")
    data = ReportData(
        source=table.name,
        n_rows=totals.n_rows,
        n_empty=totals.n_empty,
        n_outliers=totals.n_outliers,
        rows=_rows(run, codebook),
        levels=[_level(run, codebook.at(level)) for level in (codebook.levels if run.fit else [codebook.level])],
        level=codebook.level,
        notes=run.notes,
        language=codebook.coder.language,
        by_words=isinstance(codebook.coder.recogniser, CueRecogniser),
    )
    if run.fit is None:
        words = ["moim", "assign", as_typed(codebook.path) if codebook.path else "model.moim", *table.files]
        words += [*table.flags, *Options(by=run.by, period=run.period).flags()]
        return replace(
            data,
            n_rows_before=codebook.fitted.n_rows,
            verdict_before=codebook.verdict,
            n_misfits=totals.n_misfits,
            mismatches=run.mismatches,
            command=shell_command([*words, "--level", codebook.level]) if table.format else "model.assign(data)",
        )
    options, diagnostics, plane = run.fit.options, run.fit.diagnostics, run.descriptions.plane
    checked = any(kappa is not None for kappa in diagnostics.quality)
    evidence = Evidence(
        verdict=codebook.verdict,
        structure=diagnostics.structure,
        reference=diagnostics.reference,
        scores=diagnostics.scores,
        shuffled=not isinstance(encoder := codebook.coder.encoder, TableEncoder) and not encoder.needs_vectors,
        codes=codebook.verdict if checked else "unchecked" if diagnostics.quality else None,
        k_given=options.n_groups is not None,
        variance=plane.variance,
        loadings=plane.loadings,
    )
    settings = {"n_groups": None, "random_state": 0} | options.chosen()
    command = options.command(table.files, table.flags)
    return replace(data, evidence=evidence, columns=run.fit.columns, settings=settings, command=command)


def _level(run: Run, codebook: Codebook) -> Level:
    mentions, votes = codebook.counted(run.found.mentions), run.fit.diagnostics.votes if run.fit else None
    return Level(
        codebook.level,
        groups(run, codebook),
        labels=mentions.per_row(run.frame.height),
        agreement=votes.between(codebook.level, codebook.grouping) if votes and codebook.level in votes.cuts else None,
        mentions=None if run.roles.text is None else mentions,
        crosstabs=_own_crosstabs(run, codebook),
        scoreboard=scoreboard(run, codebook),
    )


def _rows(run: Run, codebook: Codebook) -> Rows:
    cells, found, encoder, images = run.frame, run.found, codebook.coder.encoder, None
    if isinstance(encoder, TableEncoder) and encoder.image_side:
        images, cells = cells.select(encoder.layout.numbers).to_numpy(), cells.drop(encoder.layout.numbers)
    return Rows(
        cells,
        coordinates=found.coordinates,
        confidence=found.mentions.at(codebook.grouping, codebook.level).per_row(
            run.frame.height, "confidence", missing=0
        ),
        outliers=found.outliers,
        pca=run.descriptions.plane.points,
        text=run.roles.text,
        label=run.roles.label if run.roles.label in cells.columns else None,
        images=images,
        positions=run.positions,
        origins=run.table.origins,
        files=[PurePath(name).name for name in run.table.files],
    )
