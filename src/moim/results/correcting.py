"""Corrections of single comments, what they teach, and which comments are most worth a look."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest
from typing import Any

import numpy as np
import polars as pl

from moim.codebook.codebook import Codebook
from moim.codebook.corpus import Corpus
from moim.codebook.edits import Edit
from moim.codebook.mentions import EVERY_LEVEL, Mentions
from moim.codebook.outline import Outline
from moim.codebook.rules import Rule, plain_cues
from moim.codebook.topics import LEVELS, Grouping
from moim.core.errors import MoimError
from moim.core.types import Array
from moim.discovery.similar import ClauseIndex
from moim.features.text.clauses import Cue
from moim.features.text.tone import TONES
from moim.results.edited import amended, edited
from moim.results.editing import checked_rows, commit, corpus_for, position
from moim.results.run import Correction, Run

type Topics = int | str | Sequence[int | str]
type Tones = str | Mapping[int | str, str]

_UNREAD = 2  # in place of a tone that is still to be read from the words
# A comment of this many bytes says something and is still quick to review.
_BEST_BYTES = 100


@dataclass(frozen=True)
class Change:
    """What to make of a comment. Topics are positions in the level."""

    topics: tuple[int, ...] | None  # None keeps those that it has, and its theme
    add: tuple[int, ...]
    remove: tuple[int, ...]
    tones: Mapping[int, int]

    @classmethod
    def of(
        cls, grouping: Grouping, topics: Topics | None, add: Topics = (), remove: Topics = (), tone: Tones | None = None
    ) -> Change:
        def positions(given: Any) -> tuple[int, ...]:
            return tuple(position(grouping, each) for each in (given if np.ndim(given) else [given]))

        signs = {name: sign for sign, name in TONES.items()}
        tones = tone if isinstance(tone, Mapping) else {} if tone is None else dict.fromkeys(grouping.numbers, tone)
        for name in tones.values():
            if name not in TONES.values():
                raise MoimError(f"There is no tone {name!r}. Choose from {', '.join(signs)}.")
        by_position = {position(grouping, topic): signs[name] for topic, name in tones.items()}
        return cls(None if topics is None else positions(topics), positions(add), positions(remove), by_position)

    def after(self, had: Sequence[int]) -> list[int]:
        topics = dict.fromkeys((*(had if self.topics is None else self.topics), *self.add))
        return [each for each in topics if each not in self.remove]


def correct(run: Run, codebook: Codebook, changes: Mapping[Any, Change], *, similar: bool = True) -> None:
    """Change these rows. A row's copies follow, unless they are listed or coded."""
    corpus, outline, grouping = corpus_for(run, "Correcting a row"), codebook.outline(), codebook.grouping
    listed = checked_rows(corpus, changes)
    state = amended(run, codebook.edits, codebook.coder.tone)
    of_comment = dict(zip(corpus.inverse[listed].tolist(), changes.values(), strict=True))
    rows = np.union1d(np.flatnonzero(np.isin(corpus.inverse, list(of_comment)) & ~run.found.is_coded), listed)
    old = state.mentions.take(rows)
    old = old[np.isin(old.level, (EVERY_LEVEL, LEVELS.index(codebook.level)))]
    topic_of = np.append(grouping.of_leaf, -1)[old.group]
    specific = {i for i, topic in enumerate(grouping.topics) if not topic.general}
    general = next((i for i, topic in enumerate(grouping.topics) if topic.general), -1)
    leaf_of = cache(lambda each: outline.own_leaf(grouping.numbers[each]) if each >= 0 else outline.general_leaf())
    teacher = _Teacher(run, corpus, state.mentions.at(grouping, None), grouping, outline)
    olds = np.column_stack([topic_of, old.group, old.start, old.end, old.theme, old.tone]).tolist()
    bounds = np.searchsorted(old.row, np.arange(len(rows) + 1)).tolist()
    lengths = corpus.cells.gather(rows).str.len_chars().to_list()
    lines: list[tuple[int, ...]] = []
    touched: set[int] = set()
    for i, (row, comment) in enumerate(zip(rows.tolist(), corpus.inverse[rows].tolist(), strict=True)):
        change, had = changes.get(row, of_comment[comment]), olds[bounds[i] : bounds[i + 1]]
        before = [line[0] for line in had if line[0] in specific]
        own, keeps_theme = [each for each in change.after(before) if each in specific], change.topics is None
        for each in own or [general]:
            kept = [line for line in had if line[0] == each >= 0] or [(each, leaf_of(each), 0, lengths[i], -1, _UNREAD)]
            for _, leaf, start, end, theme, tone in kept:
                lines.append((row, leaf, start, end, theme if keeps_theme else -1, change.tones.get(each, tone)))
        lines += [(row, *line[1:]) for line in had if line[0] < 0 and keeps_theme]
        touched.update(own)
        if similar and row in changes and set(own) != set(before):
            teacher.learn(row, [line for line in had if line[0] >= 0], own)
    at, leaves, starts, ends, themes, tones = np.array(lines).T
    if len(unread := np.flatnonzero(tones == _UNREAD)):
        spans = np.column_stack([starts, ends])[unread]
        tones[unread] = codebook.coder.tone.of(corpus.encoded(at[unread]), np.arange(len(unread)), spans)
    correction = Correction(rows, Mentions.of(at, leaves, start=starts, end=ends, theme=themes, tone=tones))
    numbers = tuple(sorted(grouping.numbers[each] for each in touched))
    commit(run, codebook, outline, Edit("correct", codebook.level, numbers, rules=teacher.rules(leaf_of)), correction)


class _Teacher:
    """Gathers the cues by which similar comments follow corrections."""

    def __init__(self, run: Run, corpus: Corpus, lines: Mentions, grouping: Grouping, outline: Outline) -> None:
        self.corpus, self.grouping, self.outline = corpus, grouping, outline
        self.index = run.cache.setdefault("clause index", ClauseIndex(corpus.clauses, corpus.language))
        self._comments = cache(lambda *topics: corpus.comments_of(lines.row[np.isin(lines.group, topics)]))
        self.cues: dict[tuple[int, int], list[Cue]] = {}  # by the topic lost and the one gained; -1 for none

    def learn(self, row: int, lines: Sequence[Sequence[int]], wanted: list[int]) -> None:
        """`lines` begin with the topic, leaf and span that the row had. A lost topic's clause is a gained one's."""
        had, _, *ends = np.array([line[:4] for line in lines], int).reshape(-1, 4).T
        spans = self.corpus.encoded(np.array([row])).cleaned_spans(np.zeros_like(had), np.column_stack(ends))
        clauses, comment = self.corpus.clauses, self.corpus.inverse[row]
        own = np.arange(*np.searchsorted(clauses.comment, [comment, comment + 1]))
        said = (clauses.start[own] < spans[:, 1:]) & (clauses.end[own] > spans[:, :1])  # mentions by clauses
        lost = [t for t in dict.fromkeys(had.tolist()) if t not in wanted and not self.grouping.topics[t].general]
        explained = self._comments(*np.intersect1d(had, wanted).tolist())
        for old, new in zip_longest(lost, [each for each in wanted if each not in had], fillvalue=-1):
            about = said[had == old].any(axis=0) if old >= 0 else ~said[np.isin(had, wanted)].any(axis=0)
            among = self._comments(old) if old >= 0 else ~self._comments(new)
            if about.any() and (cue := self.index.cue(own[about], among, explained)):
                self.cues.setdefault((old, new), []).append(cue)

    def rules(self, leaf_of: Callable[[int], int]) -> tuple[Rule, ...]:
        return tuple(
            Rule(
                "relabel" if old >= 0 else "add",
                plain_cues(cues, self.corpus.clauses.compounds),
                leaf_of(new),
                tuple(self.outline.leaves(self.grouping.numbers[old]).tolist()) if old >= 0 else (),
            )
            for (old, new), cues in self.cues.items()
        )


def corrected(run: Run, codebook: Codebook) -> Array:
    """Which rows a user has corrected or coded."""
    return np.asarray(amended(run, codebook.edits, codebook.coder.tone).corrected | run.found.is_coded)


def to_review(run: Run, codebook: Codebook, n: int) -> pl.DataFrame:
    """The codes' borderline comments, then in turn one with no topic, a doubtful one, and one whose tone is suspect."""
    corpus, found, grouping = corpus_for(run, "Reviewing"), edited(run, codebook).found, codebook.grouping
    lines = found.mentions.at(grouping, codebook.level)
    fresh = ~corpus.comments_of(np.flatnonzero(corrected(run, codebook)))
    first = np.zeros(run.frame.height, bool)
    first[corpus.first[fresh]] = True
    lines = lines[first[lines.row] & (lines.group >= 0)]
    lines = lines[~np.isin(lines.row, found.mentions.row[found.mentions.theme >= 0])]  # adopting settles those
    rows = lines.row
    copies = np.bincount(corpus.inverse + 1)[corpus.inverse[rows] + 1]
    length = np.abs(np.log(corpus.cells.str.len_bytes().to_numpy()[rows] / _BEST_BYTES))
    general = np.array([topic.general for topic in grouping.topics])[lines.group]
    clash = np.zeros(len(rows), bool)
    if (stars := run.column(run.roles.rating)) is not None and stars.n_unique() > 1:
        low, high = ((stars == end).fill_null(False).to_numpy()[rows] for end in (stars.min(), stars.max()))
        clash = np.where(lines.tone > 0, low, high) & (lines.tone != 0)
    table = pl.DataFrame(
        {
            "row": rows.astype(np.int64),
            "group": np.array(grouping.numbers)[lines.group],
            "reason": pl.Series(["unsure", "no_topic", "tone"]).gather(np.where(general, 1, 2 * clash)),
            "doubt": (1 - lines.confidence * ~general) + 0.1 * (np.log(copies) - length),
        }
    ).sort("doubt", descending=True, maintain_order=True)
    # Every topic gets its turn among the doubtful, which come three times as often as each of the other kinds.
    table = table.sort(pl.int_range(pl.len()).over("reason", "group"), maintain_order=True)
    pace = pl.when(pl.col("reason") == "unsure").then(1).otherwise(3)
    table = table.sort((pl.int_range(pl.len()).over("reason") + 0.5) * pace, maintain_order=True)
    borderline = pl.DataFrame({"row": run.fit.diagnostics.code_next if run.fit else []}, {"row": pl.Int64})
    leading = borderline.join(table, "row", maintain_order="left_right").with_columns(reason=pl.lit("borderline"))
    return pl.concat([leading, table]).unique("row", keep="first", maintain_order=True).drop("doubt").head(n)
