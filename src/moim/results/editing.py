"""The edits that need the rows: each learns its rules from them, and records them in the codebook."""

import hashlib
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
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
from moim.codebook.topics import Grouping, Topic
from moim.core.errors import MoimError
from moim.core.types import Array
from moim.discovery.codes import Code, Speller
from moim.discovery.learning import learn
from moim.discovery.similar import telling_words
from moim.features.text.clauses import Cue
from moim.features.text.glossary import glossary
from moim.features.text.lexicon import SHARED_BY
from moim.results.descriptions import profile
from moim.results.edited import amended, edited
from moim.results.run import Correction, Run, stamps

# Words are learnt from this many of a topic's comments, and as many others.
_CONTRAST = 20_000
# The confidence of a comment that was put in a new topic with many others, though none of the topic's words finds it.
_WORDLESS = 0.5
# A topic with no subtopics is split by a word that at most this share of its comments hold.
_LARGEST_PART = 0.6


def listed(given: str | Sequence[str] | None, separators: str = "[,;\n]") -> tuple[str, ...]:
    """Words as people give them: a list, or one text with commas."""
    items = re.split(separators, given) if isinstance(given, str) else map(str, given or ())
    return tuple(dict.fromkeys(filter(None, (normalize("NFC", item).strip() for item in items))))


def code(name: str, *, description: str | None, words: Any, not_words: Any, examples: Any) -> Code:
    return Code(name, (description or "").strip(), listed(words), listed(not_words), listed(examples, "\n"))


def corpus_for(run: Run, doing: str) -> Corpus:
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


def commit(run: Run, codebook: Codebook, outline: Outline, edit: Edit, correction: Correction | None = None) -> None:
    """Record an edit that changes mentions, and count the fitted rows anew if they are here."""
    rules = [(r.kind, r.leaf, r.within, r.cues.terms, r.cues.weight.tolist()) for r in edit.rules]
    lines = correction and correction.mentions
    rows = lines and (run.frame.height, lines.row.tolist(), lines.group.tolist(), lines.tone.tolist())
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


def checked_rows(corpus: Corpus, rows: Collection[Any]) -> Array:
    """Positions of comments, as a user gave them."""
    for row in rows:
        if type(row) is not int or not 0 <= row < len(corpus.inverse):
            raise MoimError(f"There is no row {row!r}. Give a position from 0 to {len(corpus.inverse) - 1:,}.")
    if not len(positions := np.array(list(rows), int)):
        raise MoimError("There is no row to correct. Give one or more positions.")
    if len(empty := positions[corpus.inverse[positions] < 0]):
        raise MoimError(f"Row {empty[0]} is empty, and takes no topic.")
    return positions


def _learn_from(corpus: Corpus, inside: Array, unknown: Array | bool = False) -> tuple[Rule, tuple[str, ...]]:
    """How to tell the comments `inside` from the others that are not `unknown`, and the words for it."""
    if not (telling := [w.written for w in telling_words(corpus.clauses, inside, corpus.language, limit=5)]):
        return _rule("add", corpus, (), 0), ()
    marks = np.where(inside, 1, -1 * ~np.asarray(unknown)) * _examples(inside)
    learnt = learn(corpus.clauses, [Code(telling[0], ", ".join(telling))], marks[:, None], language=corpus.language)
    return Rule("add", learnt.cues, 0), learnt.words[0] or (telling[0],)


def _examples(inside: Array) -> Array:
    """Comments are in random order, so the first of each side are a sample of it."""
    return np.where(inside, np.cumsum(inside), np.arange(len(inside)) + 1) <= _CONTRAST


def add(run: Run, codebook: Codebook, code: Code, rows: Sequence[Any] | None = None) -> None:
    corpus, outline = corpus_for(run, "Adding a topic"), codebook.outline()
    name = outline.check_new_name(code.name)
    inside = corpus.comments_of(np.arange(0) if rows is None else checked_rows(corpus, rows))
    if code.words:  # they say it all: the words of a name such as "Late delivery" would bring in far more
        rule, words = _rule("add", corpus, code.words, 0, unless=code.not_words), code.words
    elif inside.sum() >= SHARED_BY:
        rule, words = _learn_from(corpus, inside)
    else:
        learnt = learn(corpus.clauses, [code], language=corpus.language)
        rule, words = Rule("add", learnt.cues, 0), learnt.words[0]
    topic = Topic(0, name, None, words, description=code.description, not_words=code.not_words, examples=code.examples)
    rule = replace(rule, leaf=outline.new_leaf(topic))
    edit = Edit("add", codebook.level, (outline.grouping.numbers[-1],), (name,), rules=(rule,))
    commit(run, codebook, outline, edit, None if rows is None else _missed(run, codebook, rule, rows))


def _missed(run: Run, codebook: Codebook, rule: Rule, rows: Sequence[int]) -> Correction | None:
    """A mention for each of these rows, and of their copies, that the rule does not reach."""
    corpus = corpus_for(run, "Adding a topic")
    wanted, coded = corpus.comments_of(np.array(rows)), run.found.is_coded
    wanted[rule.match(corpus).comment] = False
    missed = np.flatnonzero(
        np.where(coded, np.isin(np.arange(len(coded)), rows), np.append(wanted, False)[corpus.inverse])
    )
    if not len(missed):
        return None
    spans = np.column_stack([0 * missed, corpus.cells.gather(missed).str.len_chars()])
    tone = codebook.coder.tone.of(corpus.encoded(missed), np.arange(len(missed)), spans)
    return Correction(missed[:0], Mentions.of(missed, rule.leaf, confidence=_WORDLESS, end=spans[:, 1], tone=tone))


def adopt(run: Run, codebook: Codebook, theme: int | str, name: str | None) -> None:
    corpus, outline, now = corpus_for(run, "Adopting a theme"), codebook.outline(), edited(run, codebook)
    numbered = {codebook.grouping.numbers[-1] + 1 + i: each for i, each in enumerate(now.themes)}
    if (found := numbered.get(theme, theme)) not in now.themes:  # type: ignore[arg-type]
        known = ", ".join(f"{number} ({each})" for number, each in numbered.items())
        raise MoimError(
            f"There is no new theme {theme!r}. " + (f"Choose from {known}." if known else "Assign finds them.")
        )
    name, lines = outline.check_new_name(str(found) if name is None else name), now.found.mentions
    inside = corpus.comments_of(lines.row[lines.theme == list(now.themes).index(str(found))])
    # Another theme may be the same matter in other words, so it is no contrast.
    rule, words = _learn_from(corpus, inside, unknown=corpus.comments_of(lines.row[lines.theme >= 0]))
    leaf = outline.new_leaf(Topic(0, name, None, words))
    # A comment that tells one story was given the nearest topic only for want of this one.
    kind = "relabel_main" if isinstance(codebook.coder.recogniser, AnchorRecogniser) else "add"
    edit = Edit("adopt", codebook.level, (outline.grouping.numbers[-1],), (name,), rules=(Rule(kind, rule.cues, leaf),))
    none = np.arange(0)
    commit(run, codebook, outline, edit, Correction(none, Mentions.of(none, 0), (str(found), leaf)))


def reword(run: Run, codebook: Codebook, group: int | str, given: Mapping[str, Any]) -> None:
    corpus, outline, number = corpus_for(run, "Changing a topic's words"), codebook.outline(), codebook.number(group)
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
    commit(run, codebook, outline, Edit("reword", codebook.level, (number,), rules=tuple(rules)))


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
    corpus, lines = corpus_for(run, "Splitting by words"), edited(run, codebook).found.mentions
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
    commit(run, codebook, outline, Edit("split", codebook.level, (number,), (name,), rules=tuple(rules)))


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
