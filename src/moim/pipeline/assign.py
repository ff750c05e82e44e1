"""New rows under a codebook's topics, and the new themes among them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from moim.codebook.by_anchors import AnchorRecogniser
from moim.codebook.codebook import Codebook
from moim.codebook.coder import Coder
from moim.codebook.drift import Centroids, drifts
from moim.codebook.mentions import Mentions, Totals
from moim.codebook.recogniser import Recognition
from moim.codebook.vocabulary import Surges
from moim.consensus.ballots import by_size
from moim.core.garbage import seldom_collecting
from moim.core.progress import stage
from moim.core.types import Array
from moim.features.encoding import Features
from moim.features.mismatch import mismatches
from moim.features.table import TableEncoder
from moim.features.text.clauses import ones
from moim.pipeline.choices import comparable
from moim.pipeline.coded import as_drafted, with_current_names
from moim.pipeline.languages import foreign_language
from moim.pipeline.sources import Source
from moim.results.descriptions import Describer, describe
from moim.results.options import Options
from moim.results.run import Run, stamps

_NAMED_MISMATCHES = 5


@seldom_collecting()
def assign(codebook: Codebook, source: Source, options: Options) -> Run:
    by = comparable(codebook.coder.roles, options.by)
    coder, sample = with_current_names(codebook), source.sample()
    stage("Assigning rows")
    features, found = coder.code(sample.table, sample.vectors)
    stage("Looking for new themes")
    corpus, taught = coder.corpus(features), found.mentions
    for rule in codebook.rules if corpus else ():
        assert corpus
        taught = rule.apply(taught, corpus, coder.tone, found.coded)
    found, corrections = as_drafted(found, codebook)
    theme, guides, problems = _find_themes(codebook, features, replace(found, mentions=taught))
    drifted = {} if problems or not corpus else _drifted(codebook, features, found, taught)
    found, n_themes = with_themes(coder, features, found, theme, guides), int(theme.max(initial=-1)) + 1
    names = []
    if n_themes:
        taken = {name for grouping in codebook.groupings.values() for name in grouping.names}
        themes = describe(coder, features, found, labels=features.spread(theme, -1), k=n_themes, taken=taken)
        names = [each.name for each in themes]
    totals = found.totals(features.frame, coder.roles)
    census = source.code(replace(coder, rules=codebook.rules), totals, guides if n_themes else {})
    return Run(
        table=sample.table,
        roles=coder.roles,
        frame=features.frame,
        found=found,
        totals=totals if sample.is_whole else census.totals,
        descriptions=Describer(coder, features, found, codebook.draft, n_themes),
        themes=names,
        mismatches=problems,
        drifted=[int(np.argmax(codebook.grouping.of_leaf == topic)) for topic in drifted],
        notes=[*problems, *drifted.values(), *sample.notes],
        by=by,
        period=options.period,
        inputs=source.inputs,
        positions=sample.positions,
        corpus=corpus,
        corrections=corrections,
        counted_under=() if sample.is_whole else stamps(codebook.edits),
    )


def _drifted(codebook: Codebook, features: Features, found: Recognition, taught: Mentions) -> dict[int, str]:
    """A note for each topic whose comments have changed. Centroids are of the drafted leaves, at both times."""
    grouping, cosines, ratings = codebook.grouping, None, features.column(codebook.coder.roles.rating)
    if codebook.wording:
        now = Centroids.of(features, found.mentions, codebook.coder.recogniser.n_leaves)
        cosines = codebook.wording.cosines(now, grouping)
    totals = Totals.of(taught, empty=found.empty, outliers=found.outliers, ratings=ratings)
    return {
        topic: f"The new comments of {grouping.names[topic]!r} no longer resemble its old ones: {how}. Read some."
        for topic, how in drifts(
            grouping, then=codebook.fitted, now=totals, cosines=cosines, toned=not codebook.main_only
        ).items()
    }


def with_themes(
    coder: Coder, features: Features, found: Recognition, theme: Array, guides: Mapping[str, Array]
) -> Recognition:
    """Each matrix row's theme, or -1, goes on its main mention. One that goes by words is a further mention."""
    mentions, theme = found.mentions, features.spread(theme, -1)
    if "keys" in guides and features.texts is not None:
        rows = np.flatnonzero(theme >= 0)
        lines = Mentions.of(rows, -1, theme=theme[rows], end=features.texts.gather(rows).str.len_chars().to_numpy())
        return replace(found, mentions=Mentions.joined([mentions, coder.toned(features, lines)]), placement=None)
    mentions = replace(mentions, theme=np.where(mentions.rank == 0, theme[mentions.row], -1).astype(np.int32))
    return replace(found, mentions=mentions, placement=None)


def _surges(codebook: Codebook, features: Features, found: Recognition) -> Surges:
    assert codebook.vocabulary and features.encoded
    known, lines = codebook.groups["share"].to_numpy(), codebook.counted(found.mentions.take(features.first))
    specific = np.array([not topic.general for topic in codebook.grouping.topics])
    raised = ones(lines.row, lines.group, (len(features.matrix), len(known)))[:, specific]
    tokens, language = features.encoded.tokens, codebook.coder.language
    return codebook.vocabulary.surges(tokens, language, raised=raised, shares_before=known[specific])


def _find_themes(
    codebook: Codebook, features: Features, found: Recognition
) -> tuple[Array, dict[str, Array], list[str]]:
    """Each matrix row's theme, largest first, or -1; how to tell it in other rows; and what is only read wrongly."""
    encoder, recogniser, none = codebook.coder.encoder, codebook.coder.recogniser, np.full(len(features.matrix), -1)
    if isinstance(encoder, TableEncoder) and (problems := [m.sentence for m in mismatches(encoder, features.frame)]):
        if more := problems[_NAMED_MISMATCHES:]:
            problems[_NAMED_MISMATCHES:] = [f"Another {len(more):,} of the columns also differ from the fitted ones."]
        return none, {}, problems
    theme, surges, problems = none, None, []
    if isinstance(recogniser, AnchorRecogniser):
        theme = recogniser.new_themes(features, found)
    elif codebook.vocabulary and features.encoded:
        surges = _surges(codebook, features, found)
        theme = surges.themes(features.encoded.tokens, codebook.coder.language)
    if features.encoded and not isinstance(encoder, TableEncoder):
        texts, foreign = features.encoded.texts, dict[str, str]()
        for rows in [np.arange(len(theme)), *(np.flatnonzero(theme == i) for i in range(theme.max(initial=-1) + 1))]:
            if language := foreign_language([texts[row] for row in rows], encoder, codebook.languages):
                foreign.setdefault(language, "Most" if len(rows) == len(theme) else "Some")
                theme[rows] = -1
        problems = [
            f"{amount} of the comments are in {language}, which the model was not fitted on, so their topics mean "
            "little. Analyse them by themselves."
            for language, amount in foreign.items()
        ]
    # What the user has made a topic is no longer new, though the fit never saw it.
    added = found.mentions.row[found.mentions.group >= recogniser.n_leaves]
    known = np.isin(features.first, added)
    for each in range(theme.max(initial=-1) + 1):
        if 2 * known[theme == each].sum() > (theme == each).sum():
            theme[theme == each] = -1
    kept, numbers = np.unique(theme[theme >= 0], return_inverse=True)
    renumbered = np.full(max(theme.max(initial=0), surges.theme.max(initial=0) if surges else 0) + 2, -1)
    renumbered[kept] = by_size(np.repeat(numbers, features.counts[theme >= 0]))
    if surges is None:
        return renumbered[theme], {"points": features.matrix, "theme": renumbered[theme]}, problems
    return renumbered[theme], vars(surges) | {"numbers": renumbered}, problems
