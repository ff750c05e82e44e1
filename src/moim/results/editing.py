"""The edits that need the rows: each learns its rules from them, and records them in the codebook."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import zip_longest
from typing import Any
from unicodedata import normalize

import numpy as np

from moim.codebook.by_anchors import AnchorRecogniser
from moim.codebook.codebook import Codebook
from moim.codebook.corpus import Corpus
from moim.codebook.edits import Edit
from moim.codebook.mentions import EVERY_LEVEL, Mentions, Totals
from moim.codebook.outline import Outline
from moim.codebook.rules import Rule, plain_cues
from moim.codebook.topics import LEVELS, Grouping, Topic
from moim.core.errors import MoimError
from moim.core.types import Array
from moim.discovery.codes import Code, Speller
from moim.discovery.learning import learn
from moim.discovery.similar import ClauseIndex, telling_words
from moim.features.text.clauses import Cue
from moim.features.text.glossary import glossary
from moim.features.text.lexicon import SHARED_BY
from moim.results.descriptions import profile
from moim.results.edited import amended, edited
from moim.results.run import Correction, Run, stamps

# A theme is told from this many other comments.
_CONTRAST = 20_000
# A topic with no subtopics is split by a word that at most this share of its comments hold.
_LARGEST_PART = 0.6


def listed(given: str | Sequence[str] | None, separators: str = "[,;\n]") -> tuple[str, ...]:
    """Words as people give them: a list, or one text with commas."""
    items = re.split(separators, given) if isinstance(given, str) else map(str, given or ())
    return tuple(dict.fromkeys(filter(None, (normalize("NFC", item).strip() for item in items))))


def code(name: str, *, description: str | None, words: Any, not_words: Any, examples: Any) -> Code:
    return Code(name, (description or "").strip(), listed(words), listed(not_words), listed(examples, "\n"))


def _corpus(run: Run, doing: str) -> Corpus:
    if run.corpus is None:
        raise MoimError(f"{doing} needs comments. A table's groups can be renamed, merged, split, moved and dropped.")
    if run.is_sample:
        raise MoimError(
            f"{doing} needs all the rows, and this result holds a sample of a folder's. Edit the result of assigning "
            "one of its files, and assign the folder with that model."
        )
    return run.corpus


def _cues(corpus: Corpus, words: Sequence[str]) -> list[Cue]:
    return list(map(Speller(corpus.clauses, glossary(corpus.language)).cue, words))


def _rule(kind: str, corpus: Corpus, words: Sequence[str], leaf: int, within: Any = (), unless: Any = ()) -> Rule:
    cues = plain_cues(_cues(corpus, words), corpus.clauses.compounds, _cues(corpus, unless))
    return Rule(kind, cues, leaf, tuple(map(int, within)), typed=True)


def _commit(run: Run, codebook: Codebook, outline: Outline, edit: Edit, correction: Correction | None = None) -> None:
    """Record an edit that changes mentions, and count the fitted rows anew if they are here."""
    rules = [(r.kind, r.leaf, r.within, r.cues.terms, r.cues.weight.tolist()) for r in edit.rules]
    rows = correction and (run.frame.height, correction.mentions.row.tolist(), correction.mentions.group.tolist())
    told = ascii((stamps(codebook.edits), edit, rules, rows))
    edit = replace(edit, stamp=hashlib.sha256(told.encode()).hexdigest()[:16])
    if correction:
        run.corrections[edit.stamp] = correction
    mentions = amended(run, (*codebook.edits, edit), codebook.coder.tone).mentions
    if run.n_fitted:
        later, ratings = run.found.empty | (np.arange(run.frame.height) >= run.n_fitted), run.column(run.roles.rating)
        counted = Totals.of(mentions, empty=later, outliers=later, ratings=ratings).undated()
        # Against the model's own totals, which lack any edit that was made away from these rows.
        edit = replace(edit, shift=counted.shifted(codebook.fitted, -1))
    codebook.record(outline, edit)


def add(run: Run, codebook: Codebook, code: Code) -> None:
    corpus, outline = _corpus(run, "Adding a topic"), codebook.outline()
    name = outline.check_new_name(code.name)
    if code.words:  # they say it all: the words of a name such as "Late delivery" would bring in far more
        rule, words = _rule("add", corpus, code.words, 0, unless=code.not_words), code.words
    else:
        learnt = learn(corpus.clauses, [code], language=corpus.language)
        rule, words = Rule("add", learnt.cues, 0), learnt.words[0]
    topic = Topic(0, name, None, words, description=code.description, not_words=code.not_words, examples=code.examples)
    rule = replace(rule, leaf=outline.new_leaf(topic))
    _commit(
        run, codebook, outline, Edit("add", codebook.level, (outline.grouping.numbers[-1],), (name,), rules=(rule,))
    )


def adopt(run: Run, codebook: Codebook, theme: int | str, name: str | None) -> None:
    corpus, outline, now = _corpus(run, "Adopting a theme"), codebook.outline(), edited(run, codebook)
    numbered = {codebook.grouping.numbers[-1] + 1 + i: each for i, each in enumerate(now.themes)}
    if (found := numbered.get(theme, theme)) not in now.themes:  # type: ignore[arg-type]
        known = ", ".join(f"{number} ({each})" for number, each in numbered.items())
        raise MoimError(
            f"There is no new theme {theme!r}. " + (f"Choose from {known}." if known else "Assign finds them.")
        )
    name, lines = outline.check_new_name(str(found) if name is None else name), now.found.mentions
    inside = corpus.comments_of(lines.row[lines.theme == list(now.themes).index(str(found))])
    # Another theme may be the same matter in other words, so it is no contrast.
    contrast = (np.arange(len(inside)) < _CONTRAST) & ~corpus.comments_of(lines.row[lines.theme >= 0])
    marks = np.where(inside, 1, -1 * contrast)
    telling = [word.written for word in telling_words(corpus.clauses, inside, corpus.language, limit=5)]
    learnt = learn(
        corpus.clauses, [Code("".join(telling[:1]), ", ".join(telling))], marks[:, None], language=corpus.language
    )
    leaf = outline.new_leaf(Topic(0, name, None, learnt.words[0] or tuple(telling[:1])))
    # A comment that tells one story was given the nearest topic only for want of this one.
    kind = "relabel_main" if isinstance(codebook.coder.recogniser, AnchorRecogniser) else "add"
    edit = Edit(
        "adopt", codebook.level, (outline.grouping.numbers[-1],), (name,), rules=(Rule(kind, learnt.cues, leaf),)
    )
    none = np.arange(0)
    _commit(run, codebook, outline, edit, Correction(none, Mentions.of(none, 0), (str(found), leaf)))


def reword(run: Run, codebook: Codebook, group: int | str, given: Mapping[str, Any]) -> None:
    corpus, outline, number = _corpus(run, "Changing a topic's words"), codebook.outline(), codebook.number(group)
    old = outline.topic(number)
    if old.general:
        raise MoimError(f"{old.name!r} holds the comments that have no other topic, and takes no words.")
    new = code(
        old.name, **{k: given.get(k, getattr(old, k)) for k in ("description", "words", "not_words", "examples")}
    )
    gone, barred = [w for w in old.words if w not in new.words], [w for w in new.not_words if w not in old.not_words]
    lifted = set(old.not_words) - set(new.not_words)
    come, rules = [word for word in new.words if lifted or word not in old.words], []
    if gone:
        rules.append(_rule("relabel", corpus, gone, outline.general_leaf(), outline.leaves(number), new.words))
    if come:
        rules.append(_rule("add", corpus, come, outline.own_leaf(number), unless=new.not_words))
    if barred:
        rules.append(_rule("relabel", corpus, barred, outline.general_leaf(), outline.leaves(number)))
    outline.describe(
        number, description=new.description, words=new.words, not_words=new.not_words, examples=new.examples
    )
    _commit(run, codebook, outline, Edit("reword", codebook.level, (number,), rules=tuple(rules)))


def split(run: Run, codebook: Codebook, group: int | str, *, words: Sequence[str], name: str | None) -> None:
    outline, number, words = codebook.outline(), codebook.number(group), listed(words)
    if not words and len(parts := _parts(run, codebook, outline, number)) > 1:
        if name is not None:
            raise MoimError("A name goes with the words to split off. Give them, or rename the parts afterwards.")
        outline.split(number, parts)
        codebook.record(outline, Edit("split", codebook.level, (number,), tuple(topic.name for _, topic in parts)))
        return
    topic, leaves = outline.topic(number), outline.leaves(number)
    if run.corpus is None and not words:
        raise MoimError(f"{topic.name!r} has no smaller parts. To get more groups, analyse again with a larger -k.")
    corpus, lines = _corpus(run, "Splitting by words"), edited(run, codebook).found.mentions
    rows = lines.row[np.isin(lines.group, leaves) & (lines.level == EVERY_LEVEL)]
    inside = corpus.comments_of(rows)
    if not words:
        telling = telling_words(corpus.clauses, inside, corpus.language)
        able = [w.written for w in telling if SHARED_BY / inside.sum() <= w.share <= _LARGEST_PART]
        able = [word for word in able if word != topic.name]
        if not (words := tuple([word for word in able if word in topic.words] or able)[:1]):
            raise MoimError(f"{topic.name!r} has no subtopics, and no word divides it. Give the words to split off.")
    name = outline.check_new_name(" · ".join(words[:3]) if name is None else name)
    rest = tuple(word for word in topic.words if word not in words)
    outline.describe(number, words=rest)
    leaf = outline.new_leaf(Topic(0, name, None, words), beside=int(leaves[0]), levels=[codebook.level, *outline.finer])
    rules = [_rule("relabel", corpus, words, leaf, leaves)]
    if not inside[rules[0].match(corpus).comment].any():
        raise MoimError(f"No comment of {topic.name!r} holds {', '.join(words)}. Give words that its comments use.")
    if rest and set(words) <= set(topic.words):  # a comment with words of both parts mentions both
        rules = [_rule("add", corpus, words, leaf, leaves), _rule("relabel", corpus, words, leaf, leaves, rest)]
    _commit(run, codebook, outline, Edit("split", codebook.level, (number,), (name,), rules=tuple(rules)))


def _parts(run: Run, codebook: Codebook, outline: Outline, number: int) -> list[tuple[Array, Topic]]:
    """What it was merged from, or else its subgroups, or else for a table its two halves."""
    leaves, merges = outline.leaves(number), (edit for edit in reversed(codebook.edits) if edit.action == "merge")
    earlier = [
        edit.before.get(codebook.level) for edit in merges if edit.level == codebook.level and number in edit.groups
    ]
    for cut in filter(None, [*earlier, *(outline.levels[level] for level in outline.finer)]):
        known = leaves[leaves < len(cut.of_leaf)]
        if len(found := np.unique(cut.of_leaf[known])) > 1:
            part = np.append(cut.of_leaf, np.full(len(outline.sizes), found[0]))[leaves]
            return [(leaves[part == each], cut.topics[each]) for each in found]
    recogniser = codebook.coder.recogniser
    if run.corpus or len(leaves) < 2 or not isinstance(recogniser, AnchorRecogniser):
        return []
    anchors = recogniser.anchors
    if len(held := leaves[np.isin(leaves, anchors.leaf)]) < 2:
        return []
    centers = np.array([anchors.index.points[anchors.leaf == leaf].mean(axis=0) for leaf in held])
    centers -= np.average(centers, axis=0, weights=(weights := outline.sizes[held] + 1))
    side = centers @ np.linalg.svd(centers * np.sqrt(weights)[:, None], full_matrices=False)[2][0] > 0
    if not len(second := held[side != side[0]]):
        return []
    of_leaf = outline.grouping.of_leaf.copy()
    of_leaf[second] = k = len(outline.grouping)
    main = np.append(of_leaf, -1)[run.found.mentions.per_row(run.frame.height)]
    names = [each.name for each in profile(codebook.coder, run.frame, main, k + 1)]
    halves = (np.setdiff1d(leaves, second), names[outline.grouping.position(number)]), (second, names[k])
    return [(half, Topic(0, name, None)) for half, name in halves]


def position(grouping: Grouping, group: int | str) -> int:
    """Of a topic as people type it, whatever its case and spacing. A wrong name is answered with the nearest."""
    if not isinstance(group, str) or group in grouping.names:
        return grouping.position(group)
    typed, *names = (re.sub(r"[\s·]", "", normalize("NFC", name)).casefold() for name in (group, *grouping.names))
    if names.count(typed) == 1:
        return names.index(typed)
    if typed.isdecimal():
        return grouping.position(int(typed))
    letters = [normalize("NFD", name) for name in names]  # so that a Korean typo is one wrong letter, not a syllable
    nearest = grouping.names[letters.index(get_close_matches(normalize("NFD", typed), letters, 1, 0)[0])]
    raise MoimError(f"There is no topic {group!r}. The nearest is {nearest!r}; to make a new one, add it first.")


def correct(run: Run, codebook: Codebook, wanted: Mapping[Any, Any]) -> None:
    """`wanted` has the topics of some rows. A row's copies get them too, unless they are listed or coded."""
    corpus, outline, grouping = _corpus(run, "Correcting a row"), codebook.outline(), codebook.grouping
    topics: dict[int, list[int]] = {}
    for row, given in wanted.items():
        if not isinstance(row, int) or not 0 <= row < run.frame.height:
            raise MoimError(f"There is no row {row!r}. Give a position from 0 to {run.frame.height - 1:,}.")
        if corpus.inverse[row] < 0:
            raise MoimError(f"Row {row} is empty, and takes no topic.")
        positions = [position(grouping, each) for each in (given if np.ndim(given) else [given])]
        topics[row] = [each for each in dict.fromkeys(positions) if not grouping.topics[each].general]
    if not topics:
        raise MoimError("There is no row to correct. Give one or more positions.")
    state = amended(run, codebook.edits, codebook.coder.tone)
    of_comment = {int(corpus.inverse[row]): each for row, each in topics.items()}
    rows = np.union1d(np.flatnonzero(np.isin(corpus.inverse, list(of_comment)) & ~run.found.is_coded), list(topics))
    comments, old = corpus.encoded(rows), state.mentions.take(rows)
    old = old[(old.group >= 0) & np.isin(old.level, (EVERY_LEVEL, LEVELS.index(codebook.level)))]
    topic_of, bounds = grouping.of_leaf[old.group], np.searchsorted(old.row, np.arange(len(rows) + 1))
    leaf_of = {each: outline.own_leaf(grouping.numbers[each]) for some in topics.values() for each in some}
    spans = comments.cleaned_spans(old.row, np.column_stack([old.start, old.end]))
    teacher = _Teacher(corpus, state.mentions, codebook, outline, leaf_of, run)
    lines: list[tuple[int, ...]] = []
    for i, row in enumerate(rows.tolist()):
        own, had = topics.get(row, of_comment[int(corpus.inverse[row])]), np.arange(bounds[i], bounds[i + 1])
        whole = 0, len(corpus.cells[row])
        for each in own:
            kept = [(i, old.group[line], old.start[line], old.end[line]) for line in had[topic_of[had] == each]]
            lines += kept or [(i, leaf_of[each], *whole)]
        if not own:
            lines.append((i, outline.general_leaf(), *whole))
        if row in topics:
            teacher.learn(int(corpus.inverse[row]), topic_of[had], spans[had], own)
    at, leaf, start, end = np.array(lines).T
    tone = codebook.coder.tone.of(comments, at, np.column_stack([start, end]))
    correction = Correction(rows, Mentions.of(rows[at], leaf, start=start, end=end, tone=tone))
    numbers = tuple(sorted(grouping.numbers[each] for each in leaf_of))
    _commit(run, codebook, outline, Edit("correct", codebook.level, numbers, rules=teacher.rules()), correction)


class _Teacher:
    """Gathers the cues by which similar comments follow corrections."""

    def __init__(
        self,
        corpus: Corpus,
        mentions: Mentions,
        codebook: Codebook,
        outline: Outline,
        leaf_of: dict[int, int],
        run: Run,
    ) -> None:
        self.corpus, self.grouping, self.outline, self.leaf_of = corpus, codebook.grouping, outline, leaf_of
        self.index = run.cache.setdefault("clause index", ClauseIndex(corpus.clauses, corpus.language))
        self.lines = mentions.at(codebook.grouping, None)
        self.cues: dict[tuple[int, int], list[Cue]] = {}  # by the topic lost and the one gained; -1 for none

    def learn(self, comment: int, had: Array, spans: Array, wanted: list[int]) -> None:
        """The comment `had` topics, in these spans of its cleaned text. A lost topic's clause is a gained one's."""
        clauses, general = self.corpus.clauses, np.array([topic.general for topic in self.grouping.topics])
        own = np.arange(*np.searchsorted(clauses.comment, [comment, comment + 1]))
        said = (clauses.start[own] < spans[:, 1:]) & (clauses.end[own] > spans[:, :1])  # mentions by clauses
        lost = [each for each in dict.fromkeys(had.tolist()) if each not in wanted and not general[each]]
        explained = self._comments(np.intersect1d(had, wanted))
        for old, new in zip_longest(lost, [each for each in wanted if each not in had], fillvalue=-1):
            about = said[had == old].any(axis=0) if old >= 0 else ~said[np.isin(had, wanted)].any(axis=0)
            among = self._comments(old) if old >= 0 else ~self._comments(new)
            if about.any() and (cue := self.index.cue(own[about], among, explained)):
                self.cues.setdefault((old, new), []).append(cue)

    def _comments(self, topics: Array | int) -> Array:
        return self.corpus.comments_of(self.lines.row[np.isin(self.lines.group, topics)])

    def rules(self) -> tuple[Rule, ...]:
        return tuple(
            Rule(
                "relabel" if old >= 0 else "add",
                plain_cues(cues, self.corpus.clauses.compounds),
                self.leaf_of[new] if new >= 0 else self.outline.general_leaf(),
                tuple(self.outline.leaves(self.grouping.numbers[old]).tolist()) if old >= 0 else (),
            )
            for (old, new), cues in self.cues.items()
        )
