"""What a director asks first, picked from a level's figures and put into sentences, for the page and the workbook."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from moim.describe.facts import Crosstab, Rating
from moim.report.changes import Move, moves
from moim.report.data import Group, Level, ReportData
from moim.report.words import Words, apart, mean, percent

# A topic is ranked for a tone from this many comments, if they are this part of its praise and complaints together.
# Fewer could all be the other tone, misread.
_FEWEST, _LEAST_PART = 3, 0.2
TOP = 5
# A sentence mentions a rating that moved by this part of itself. Smaller moves are only listed.
_RATING_CHANGE = 0.1


@dataclass(frozen=True)
class Brief:
    """Groups are positions in the level, most telling first. The general group is never among them."""

    headline: str = ""  # empty if nothing has a tone
    sentences: Sequence[str] = ()
    complaints: Sequence[int] = ()
    praise: Sequence[int] = ()
    impacts: Sequence[tuple[int, Rating]] = ()  # from the heaviest drag to the greatest lift
    moves: Sequence[Move] = ()

    def extremes(self, n_drags: int, n_lifts: int) -> list[tuple[int, Rating]]:
        """The impacts at either end."""
        drags = [pair for pair in self.impacts if (pair[1].impact or 0) < 0]
        return drags[:n_drags] + list(self.impacts[len(drags) :])[-n_lifts:]


def brief(data: ReportData, level: Level, t: Words) -> Brief:
    """Groups that are no better than chance give no findings."""
    if data.verdict == "none":
        return Brief()
    groups = {i: group for i, group in enumerate(level.groups) if not group.general}

    def ranked(tone: str) -> list[int]:
        counts = {i: getattr(group, tone) for i, group in groups.items()}
        floor = {i: max(_FEWEST, _LEAST_PART * (group.positive + group.negative)) for i, group in groups.items()}
        return sorted((i for i in groups if counts[i] >= floor[i]), key=lambda i: -counts[i])

    complaints, praise, moved = ranked("negative"), ranked("positive"), moves(data, level)
    rated = [(i, rating) for i, group in groups.items() for rating in group.ratings if rating.impact is not None]
    impacts = sorted(rated, key=lambda pair: pair[1].impact or 0)
    sentences = []
    if complaints:
        top = groups[complaints[0]]
        share = percent(top.negative / data.n_grouped)
        sentences.append(t("say_complaint", top.negative, name=top.name, share=share))
    for i, rating in [pair for pair in impacts if is_sure(pair[1]) and (pair[1].impact or 0) < 0][:1]:
        figures = {"mean": f"{rating.overall:.2f}", "impact": f"{-(rating.impact or 0):.2f}"}
        sentences.append(t("say_impact", rating.rated, name=groups[i].name, column=rating.column, **figures))
    sentences += [move_sentence(move, level.groups[move.group], t) for move in moved[:1]]
    sentences += [sentence for table in level.crosstabs[:1] for sentence in _differs(data, level, table, t)]
    names = {key: groups[top[0]].name for key, top in (("complaint", complaints), ("praise", praise)) if top}
    kind = "same" if len(names) > len(set(names.values())) else "_".join(names)
    return Brief(t(f"top_{kind}", **names) if names else "", sentences, complaints, praise, impacts, moved)


def is_sure(rating: Rating) -> bool:
    """Whether the impact's interval leaves out zero."""
    return abs(rating.impact or 0) > (rating.margin or 0)


def top_groups(level: Level, table: Crosstab, value: int) -> list[int]:
    """The commonest groups among the rows that have this value."""
    order = np.argsort(-table.counts[:, value], kind="stable").tolist()
    return [i for i in order if table.counts[i, value] and not level.groups[i].general][:TOP]


def verdict_sentence(data: ReportData, level: Level, t: Words) -> str:
    """The verdict is about the data. It does not vouch for a number of groups that the user chose."""
    k_given = data.evidence is not None and data.evidence.k_given
    told = data.verdict != "none" and (k_given or level.key != "recommended" or len(level.groups) == 1)
    found = sum(not group.general for group in level.groups)
    if data.evidence and data.evidence.codes:
        return t("headline_codes", found, total=t("n_rows", data.n_grouped))
    return t(f"{'told' if told else 'headline'}_{data.verdict}", found, total=t("n_rows", data.n_grouped))


def move_sentence(move: Move, group: Group, t: Words) -> str:
    before, after = apart(move.before or 0, move.after, percent)
    sentence = t(f"say_{move.kind}", move.count, name=group.name, before=before, after=after, when=move.when)
    if move.ratings and not math.isclose(*move.ratings, rel_tol=_RATING_CHANGE):
        before, after = apart(*move.ratings, mean)
        sentence += " " + t("say_rating", column=group.ratings[0].column, before=before, after=after)
    return sentence


def _differs(data: ReportData, level: Level, table: Crosstab, t: Words) -> Iterator[str]:
    """The marked cell with the most rows beyond its due."""
    sampled = " " + t("say_sampled") if data.is_sample else ""
    if (table.marks > 0).any():
        excess = (table.counts - np.outer(table.overall, table.bases)) * (table.marks > 0)
        i, j = divmod(int(excess.argmax()), len(table.values))
        share, overall = apart(table.shares[i, j], table.overall[i], percent)
        where = {"column": table.column, "value": table.values[j], "share": share, "overall": overall}
        yield t("say_differs", name=level.groups[i].name, **where) + sampled
    elif table.tested and not table.marks.any():
        yield t("say_alike", column=table.column) + sampled
