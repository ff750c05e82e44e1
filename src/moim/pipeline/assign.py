"""New rows under a codebook's topics, and the new themes among them."""

from dataclasses import replace

import numpy as np

from moim.codebook.codebook import Codebook
from moim.codebook.mentions import Totals
from moim.codebook.recogniser import Recognition
from moim.consensus.ballots import by_size
from moim.core.progress import stage
from moim.core.types import Array
from moim.features.encoding import Features
from moim.features.mismatch import mismatches
from moim.features.table import TableEncoder
from moim.pipeline.languages import foreign_language
from moim.pipeline.sources import Source
from moim.results.descriptions import Describer, describe
from moim.results.run import Run

_NAMED_MISMATCHES = 5


def assign(codebook: Codebook, source: Source) -> Run:
    coder, sample = codebook.coder, source.sample()
    stage("Assigning rows")
    features, found = coder.code(sample.table, sample.vectors)
    stage("Looking for new themes")
    theme, problems = _find_themes(codebook, features, found)
    found, n_themes = with_themes(found, features.spread(theme, -1)), int(theme.max(initial=-1)) + 1
    names = []
    if n_themes:
        taken = {name for grouping in codebook.groupings.values() for name in grouping.names}
        themes = describe(coder, features, found, labels=features.spread(theme, -1), k=n_themes, taken=taken)
        names = [each.name for each in themes]
    dates = features.column(coder.roles.date)
    totals = Totals.of(found.mentions, empty=found.empty, outliers=found.outliers, dates=dates)
    census = source.code(coder, totals, {"points": features.matrix, "theme": theme} if n_themes else {})
    return Run(
        table=sample.table,
        roles=coder.roles,
        frame=features.frame,
        found=found,
        totals=census.totals,
        descriptions=Describer(coder, features, found, codebook.draft, n_themes),
        themes=names,
        mismatches=problems,
        notes=[*problems, *sample.notes],
        inputs=source.inputs,
        positions=sample.positions,
    )


def with_themes(found: Recognition, theme: Array) -> Recognition:
    """Each row's theme, or -1, goes on its main mention. A row that had no mention gets one."""
    mentions = found.mentions
    mentions = replace(mentions, theme=np.where(mentions.rank == 0, theme[mentions.row], -1).astype(np.int32))
    if len(alone := np.setdiff1d(np.flatnonzero(theme >= 0), mentions.row[mentions.theme >= 0])):
        mentions = mentions.joined([mentions, mentions.of(alone, -1, confidence=0, theme=theme[alone])])
    return replace(found, mentions=mentions, placement=None)


def _find_themes(codebook: Codebook, features: Features, found: Recognition) -> tuple[Array, list[str]]:
    """Each matrix row's theme, largest first, or -1; and what made rows look new that are only read wrongly."""
    encoder, none = codebook.coder.encoder, np.full(len(features.matrix), -1)
    if isinstance(encoder, TableEncoder) and (problems := [m.sentence for m in mismatches(encoder, features.frame)]):
        if more := problems[_NAMED_MISMATCHES:]:
            problems[_NAMED_MISMATCHES:] = [f"Another {len(more):,} of the columns also differ from the fitted ones."]
        return none, problems
    theme, problems = codebook.coder.recogniser.new_themes(features, found), []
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
    themed = theme >= 0
    theme[themed] = np.unique(theme[themed], return_inverse=True)[1]
    return np.append(by_size(np.repeat(theme[themed], features.counts[themed])), -1).astype(int)[theme], problems
