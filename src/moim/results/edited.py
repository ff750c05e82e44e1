"""A run as a codebook's edits leave it: its mentions, totals and themes, and what is said of each group."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from moim.codebook.codebook import Codebook
from moim.codebook.edits import Edit
from moim.codebook.mentions import Mentions
from moim.core.errors import MoimError
from moim.core.types import Array
from moim.describe.facts import Description
from moim.describe.names import N_KEYWORDS
from moim.describe.topics import N_BORDERLINE, N_TYPICAL
from moim.discovery.similar import telling_words
from moim.features.text.tone import Tone
from moim.results.descriptions import Plane, combined, profile
from moim.results.run import Run, stamps

# The mentions after this many of the latest edits are kept, so that an edit or its undoing takes one step.
_REMEMBERED = 4
# So are those after the last two multiples of this many, so that undoing more does not replay a long log.
_MILESTONE = 20
# After these edits of the user's own, a corrected comment may have other topics. No other edit touches it, and no
# rule of any edit touches a coded one.
_OVERRULING = ("add", "adopt", "split")


@dataclass(frozen=True)
class Amended:
    mentions: Mentions  # themes keep the numbers that they were found under
    corrected: Array  # for each row
    adopted: tuple[int, ...] = ()

    def after(self, edit: Edit, run: Run, tone: Tone) -> Amended:
        assert run.corpus
        mentions, corrected, adopted = self.mentions, self.corrected, self.adopted
        correction = run.corrections.get(edit.stamp)
        if correction and correction.adopted and correction.adopted[0] in run.themes:
            adopted = (*adopted, theme := list(run.themes).index(correction.adopted[0]))
            own = mentions.theme == theme
            lines = replace(mentions, group=np.where(own, correction.adopted[1], mentions.group).astype(np.int32))
            tones = mentions.tone.copy()
            if (unread := own & (mentions.group < 0)).any():  # 0.2.0 stored no tone for a theme that goes by words
                spans, rows = np.column_stack([mentions.start, mentions.end])[unread], mentions.row[unread]
                tones[unread] = tone.of(run.corpus.encoded(rows), np.arange(len(rows)), spans)
            lines = replace(lines, theme=np.where(own, -1, mentions.theme).astype(np.int32), tone=tones)
            mentions = Mentions.joined([lines[own], lines[~own]])
        if correction and len(correction.mentions.row):
            listed = np.bincount(correction.rows, minlength=len(corrected)) > 0
            corrected, mentions = (
                corrected | listed,
                Mentions.joined([correction.mentions, mentions[~listed[mentions.row]]]),
            )
        spared = run.found.is_coded | (corrected & (edit.action not in _OVERRULING))
        for rule in edit.rules:
            mentions = rule.apply(mentions, run.corpus, tone, spared)
        return Amended(mentions, corrected, adopted)


def amended(run: Run, edits: Sequence[Edit], tone: Tone) -> Amended:
    edits, known = [edit for edit in edits if edit.stamp], run.cache.setdefault("amended", {})
    made = stamps(edits)
    done = max((len(key) for key in known if key == made[: len(key)]), default=0)
    state = known.get(made[:done]) or Amended(run.found.mentions, np.zeros(run.frame.height, bool))
    for n, edit in enumerate(edits[done:], done + 1):
        known[made[:n]] = state = state.after(edit, run, tone)
        for old in list(known)[:-_REMEMBERED]:
            if len(old) % _MILESTONE or not n - 2 * _MILESTONE < len(old) < n:
                del known[old]
    return state


def edited(run: Run, codebook: Codebook) -> Run:
    """`run` is as drafted. The answer is kept until the next edit."""
    if run.is_sample and stamps(codebook.edits) != tuple(run.counted_under):
        raise MoimError(
            "These rows are a sample of a folder's, counted under other edits. Run moim assign on it again."
        )
    if not codebook.edits:
        return run
    if (last := run.cache.get("edited")) and last[0] is codebook.edits:
        return last[1]
    state = amended(run, codebook.edits, codebook.coder.tone)
    found, totals, themes = run.found, run.totals, [i for i in range(len(run.themes)) if i not in state.adopted]
    if stamps(codebook.edits):
        numbers = np.full(len(run.themes) + 1, -1, np.int32)
        numbers[themes] = np.arange(len(themes))
        mentions, placed = replace(state.mentions, theme=numbers[state.mentions.theme]), state.corrected.copy()
        placed[mentions.row[mentions.group >= codebook.coder.recogniser.n_leaves]] = True
        found = replace(found, mentions=mentions, outliers=found.outliers & ~placed)
        if not run.is_sample:
            totals = found.totals(run.frame, run.roles)
    descriptions = _Redescribed(run, replace(codebook), found.mentions, themes)
    after = replace(run, found=found, totals=totals, themes=[run.themes[i] for i in themes], descriptions=descriptions)
    run.cache["edited"] = codebook.edits, after
    return after


@dataclass(frozen=True)
class _Redescribed:
    """Draws on what was said of the drafted groups, since the rows' features are gone."""

    run: Run  # as drafted
    codebook: Codebook
    mentions: Mentions
    themes: list[int]  # those that were not adopted
    _levels: dict[str, list[Description]] = field(default_factory=dict)

    @property
    def plane(self) -> Plane:
        return self.run.descriptions.plane

    def at(self, level: str) -> Sequence[Description]:
        if level not in self._levels:
            self._levels[level] = self._describe(self.codebook.at(level))
        return self._levels[level]

    def _describe(self, codebook: Codebook) -> list[Description]:
        run, grouping = self.run, codebook.grouping
        level = codebook.level if codebook.level in codebook.draft else "recommended"
        lines = self.mentions.at(grouping, codebook.level).with_themes(len(grouping))
        described = []
        for position, topic in enumerate(grouping.topics):
            own = lines[lines.group == position]
            old = self._drafted(grouping.of_leaf == position, level) or Description(topic.name)
            if run.corpus and not old.keywords:
                words = telling_words(run.corpus.clauses, run.corpus.comments_of(own.row), run.corpus.language)
                old = replace(old, keywords=[(word.written, word.weight) for word in words[:N_KEYWORDS]])
            described.append(self._with_examples(old, own))
        described += [run.descriptions.at(level)[len(codebook.draft[level]) + theme] for theme in self.themes]
        if run.corpus is None and not np.array_equal(grouping.of_leaf, codebook.draft[level].of_leaf):
            profiles = profile(codebook.coder, run.frame, lines.per_row(run.frame.height), len(described))
            described = [replace(old, traits=new.traits) for old, new in zip(described, profiles, strict=True)]
        return described

    def _drafted(self, leaves: Array, level: str) -> Description | None:
        """Of the drafted group that has these leaves, or of those that lie mostly among them."""
        drafts, sizes = self.codebook.draft, self.codebook.leaf_sizes + 0.5
        leaves, sizes = (values[: len(drafts[level].of_leaf)] for values in (leaves, sizes))
        for key in dict.fromkeys((level, *reversed(list(drafts)))):
            inside, whole = (np.bincount(drafts[key].of_leaf, weights) for weights in (sizes * leaves, sizes))
            if (mostly := inside * (inside > 0.75 * whole)).sum() > inside.sum() / 2:
                return combined(self.run.descriptions.at(key), mostly)
        return None

    def _with_examples(self, old: Description, own: Mentions) -> Description:
        """Rows that have left the group are no examples of it. If none is left, the surest stand in."""
        typical, borderline = (np.array(rows, int) for rows in (old.typical, old.borderline))
        typical, borderline = typical[np.isin(typical, own.row)], borderline[np.isin(borderline, own.row)]
        if not len(typical):
            merit = own.confidence - 0.5 * (own.rank > 0)
            if corpus := self.run.corpus:  # short ones read best, and a copy is no second example
                lengths = corpus.cells.gather(own.row).str.len_chars().to_numpy().astype(float)
                distinct = corpus.first[corpus.inverse[own.row]] == own.row
                own, merit = own[distinct], (merit - 0.1 * np.abs(np.log(lengths / 50)))[distinct]
            ranked = own.row[np.argsort(-merit, kind="stable")]
            typical, borderline = ranked[:N_TYPICAL], ranked[N_TYPICAL:][::-1][:N_BORDERLINE]
        return replace(old, typical=typical.tolist(), borderline=borderline.tolist())
