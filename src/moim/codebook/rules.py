"""What an edit teaches the model: words by which comments gain, lose or change a topic after they were recognised."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from moim.codebook.corpus import Corpus
from moim.codebook.mentions import EVERY_LEVEL, Mentions
from moim.core.types import Array, State
from moim.features.text.clauses import Cue
from moim.features.text.cues import RULES_OUT, Cues, Matches
from moim.features.text.tone import Tone

_KINDS = ("add", "relabel", "relabel_main")


@dataclass(frozen=True)
class Rule:
    """Where `cues` raise their one leaf, and the comment mentions one of the leaves `within` if there are any:

    `add` gives it a first mention of `leaf`, `relabel` turns its mentions of those leaves into `leaf`, and
    `relabel_main` does so to its main mention. To relabel as the general leaf is to remove.
    """

    kind: str
    cues: Cues
    leaf: int
    within: tuple[int, ...] = ()
    typed: bool = False  # the cues are a user's words, so each also stands for its compounds: 택배 for 택배사

    def match(self, corpus: Corpus) -> Matches:
        cues, clauses = self.cues, corpus.cut(self.cues.compounds)
        if self.typed:
            weights = dict(zip(cues.terms, cues.weight.tolist(), strict=True))
            longer = {(t,): w for cue, w in weights.items() if len(cue) == 1 for t in _compounds(cue[0], clauses.terms)}
            weights = longer | weights
            cues = plain_cues([cue for cue in weights if weights[cue] > 0], cues.compounds, weights)
        return cues.match(clauses)

    def apply(self, mentions: Mentions, corpus: Corpus, tone: Tone, spared: Array | None = None) -> Mentions:
        """`mentions` are of the corpus's input rows. Rows that are `spared` stay as they are."""
        found = self.match(corpus)
        line = np.full(len(corpus.texts) + 1, -1)
        line[found.comment] = np.arange(len(found.comment))
        line = line[corpus.inverse]
        matched = line >= 0 if spared is None else (line >= 0) & ~spared
        lines = matched[mentions.row]
        if self.within:
            lines &= np.isin(mentions.group, self.within)
            matched = np.bincount(mentions.row[lines], minlength=len(matched)) > 0
        if self.kind == "relabel_main":
            lines &= (mentions.rank == 0) & (mentions.level == EVERY_LEVEL)
        if self.kind != "add":
            return replace(mentions, group=np.where(lines, self.leaf, mentions.group).astype(np.int32))
        matched[mentions.row[(mentions.group == self.leaf) & (mentions.level == EVERY_LEVEL)]] = False
        if not len(rows := np.flatnonzero(matched)):
            return mentions
        comments, each = corpus.encoded(rows), np.arange(len(rows))
        spans = comments.source_spans(each, found.spans[line[rows]])
        new = Mentions.of(
            rows,
            self.leaf,
            confidence=found.confidence[line[rows]],
            start=spans[:, 0],
            end=spans[:, 1],
            tone=tone.of(comments, each, spans),
        )
        return Mentions.joined([new, mentions])


def _compounds(word: str, terms: Collection[str]) -> list[str]:
    """One Korean syllable is part of too many unrelated words."""
    if word.isascii():
        return [term for term in terms if word in term and word in term.split("_")]
    return [term for term in terms if word in term] if len(word) > 1 else []


def plain_cues(cues: Collection[Cue], compounds: frozenset[str], unless: Collection[Cue] = ()) -> Cues:
    """Any one of `cues` raises the leaf, unless the comment holds one of the others."""
    weights = {cue: w for cue, w in (dict.fromkeys(unless, RULES_OUT) | dict.fromkeys(cues, 1.0)).items() if cue}
    return Cues(tuple(weights), np.zeros(len(weights), np.int32), np.array([*weights.values()], np.float32), compounds)


def rules_state(rules: Sequence[Rule]) -> State:
    """Rules mostly read the same compounds, so each set of them is listed once."""
    sets = list(dict.fromkeys(rule.cues.compounds for rule in rules))
    listed = [vars(r) | {"cues": r.cues.state() | {"compounds": sets.index(r.cues.compounds)}} for r in rules]
    return {"rules": listed, "compounds": list(map(sorted, sets))} if rules else {}


def rules_from_state(state: State) -> tuple[Rule, ...]:
    def rule(fields: State) -> Rule:
        cues = Cues.from_state(fields["cues"] | {"compounds": state["compounds"][fields["cues"]["compounds"]]})
        if fields["kind"] not in _KINDS or cues.leaf.any() or fields["leaf"] < 0:
            raise ValueError("a rule is of no known kind")
        return Rule(fields["kind"], cues, int(fields["leaf"]), tuple(map(int, fields["within"])), bool(fields["typed"]))

    return tuple(map(rule, state.get("rules", ())))
