"""A draft whose topics are the user's codes, with themes suggested by the comments that fit none."""

from dataclasses import replace

import numpy as np
import polars as pl

from moim.codebook.topics import Grouping, Topic
from moim.core.progress import stage
from moim.core.threads import serial_blas
from moim.core.types import Array
from moim.discovery.learning import Learner
from moim.discovery.quality import FEWEST_CODED, cross_validated, worth_coding
from moim.discovery.topics import GENERAL, discover
from moim.features.encoding import Features
from moim.features.text.cues import Cues
from moim.features.text.encoder import Encoded, TextEncoder
from moim.features.text.glossary import glossary
from moim.features.text.lexicon import SHARED_BY
from moim.pipeline.draft import Draft
from moim.pipeline.draft_topics import mapped, word_model
from moim.pipeline.given import Given
from moim.results.diagnostics import Diagnostics
from moim.results.options import Options

# Codes are clear once held-back comments agree with the user's coding by this mean kappa.
_CLEAR = 0.6
# No more themes are suggested, and none from fewer comments with no code.
_MOST_THEMES, _FEWEST_LEFT = 10, 30
_NOTED_ROWS = 10


@serial_blas()  # so that no sum depends on the number of threads
def draft_codes(
    features: Features, encoder: TextEncoder, options: Options, *, given: Given, coded: pl.Series | None, rows: Array
) -> Draft:
    """`coded` is each input row's list of codes, or null, and `rows` are their places in the source."""
    comments, language = features.encoded, encoder.language
    assert comments is not None
    stage("Learning the codes")
    clauses = comments.clauses.joined(glossary(language).compounds)
    learner = Learner.of(clauses, given.codes, language=language, model=word_model(encoder, options), plain=False)
    marks = _marks(features, coded, len(given.codes))
    learnt = learner.learnt(weights := learner.weights(marks))
    quality = cross_validated(learner, marks)
    next_rows = rows[features.first[worth_coding(learner, weights, marks)]].tolist()
    recogniser, found = mapped(features, learnt.cues, len(given.codes) + 1, options.random_state)
    levels = _levels(given, learnt.words, language)

    stage("Looking for themes that the codes miss")
    left: Array = (marks > 0).sum(axis=1) == 0
    left[features.inverse[found.mentions.row[found.mentions.group < len(given.codes)]]] = False
    taken = {name for level in levels.values() for name in level.names}
    suggested, themes = _suggest(comments, np.flatnonzero(left), encoder, options, taken)
    measured = quality[~np.isnan(quality)]
    checked = (
        f"On coded comments that were held back, {len(measured)} of the {len(quality)} codes could be checked, and "
        f"agree with your coding by a mean kappa of {measured.mean():.2f}: see quality in the table of groups."
        if len(measured)
        else f"The codes are unchecked: that takes --coded, and {FEWEST_CODED} coded comments with a code and without."
    )
    listed = ", ".join(map(str, next_rows[:_NOTED_ROWS]))
    return Draft(
        recogniser=recogniser,
        found=found,
        levels=levels,
        verdict="clear" if len(measured) and measured.mean() >= _CLEAR else "weak",
        diagnostics=Diagnostics(
            structure=1,
            reference=1,
            quality=[None if np.isnan(kappa) else round(kappa, 2) for kappa in quality.tolist()],
            code_next=next_rows,
        ),
        notes=[checked, *[f"Most worth coding next are rows {listed}, counted from 0."] * bool(listed)],
        suggested=suggested,
        themes=themes,
    )


def _marks(features: Features, coded: pl.Series | None, n_codes: int) -> Array:
    """Distinct comments by codes. Copies that were coded differently have the codes of them all."""
    marks = np.zeros((len(features.matrix), n_codes), np.int8)
    if coded is not None:
        lines = pl.DataFrame({"comment": features.inverse, "code": coded}).filter(pl.col("comment") >= 0).drop_nulls()
        marks[lines["comment"].to_numpy()] = -1
        lines = lines.filter(pl.col("code").list.len() > 0).explode("code")
        marks[lines["comment"].to_numpy(), lines["code"].to_numpy()] = 1
    return marks


def _levels(given: Given, words: list[tuple[str, ...]], language: str) -> dict[str, Grouping]:
    """Parents make the coarse level, where a code that has none stands for itself."""
    general = Topic(0, given.other or GENERAL.get(language, GENERAL["en"]), None, general=True)
    topics = [
        Topic(0, code.name, None, found, description=code.description, not_words=code.not_words, examples=code.examples)
        for code, found in zip(given.codes, words, strict=True)
    ]

    def grouping(of_code: list[int], listed: list[Topic]) -> Grouping:
        numbered = (replace(topic, number=i) for i, topic in enumerate([*listed, general]))
        return Grouping(np.array([*of_code, len(listed)]), tuple(numbered))

    levels = {"recommended": grouping(list(range(len(topics))), topics)}
    if not any(code.parent for code in given.codes):
        return levels
    heads = [code.parent or code.name for code in given.codes]
    joined: dict[str, tuple[str, ...]] = {}
    for head, found in zip(heads, words, strict=True):
        joined[head] = tuple(dict.fromkeys(joined.get(head, ()) + found))
    parents = [Topic(0, name, None, found) for name, found in joined.items()]
    return {"coarse": grouping(list(map(list(joined).index, heads)), parents)} | levels


def _suggest(
    comments: Encoded, left: Array, encoder: TextEncoder, options: Options, taken: set[str]
) -> tuple[Cues | None, list[str]]:
    """The cues of the largest topics among these comments, with a leaf for each, and their names."""
    if len(left) < _FEWEST_LEFT:
        return None, []
    rest = replace(comments, tokens=comments.tokens.take(left), texts=[comments.texts[i] for i in left])
    found = discover(rest, language=encoder.language, model=word_model(encoder, options), stop_words=encoder.stop_words)
    if found is None:
        return None, []
    level, cues, matches = found.levels["recommended"], found.cues, found.cues.match(rest.clauses)
    main = level.of_leaf[matches.leaf[np.unique(matches.comment, return_index=True)[1]]]
    sizes = np.bincount(main, minlength=len(level.names))[:-1]
    able = (i for i in np.argsort(-sizes, kind="stable") if sizes[i] >= SHARED_BY and level.names[i] not in taken)
    if not (best := list(able)[:_MOST_THEMES]):
        return None, []
    number = np.full(len(level.names), -1, np.int32)
    number[best] = np.arange(len(best))
    kept = np.flatnonzero((theme := number[level.of_leaf[cues.leaf]]) >= 0)
    themed = replace(cues, terms=tuple(cues.terms[i] for i in kept), leaf=theme[kept], weight=cues.weight[kept])
    return themed, [level.names[i] for i in best]
