"""What kind of comments a file holds, which decides whether they are grouped by their words or as wholes."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy import sparse, special

from moim.features.text.clauses import Clauses, cut, ones
from moim.features.text.glossary import Glossary, glossary
from moim.features.text.words import MINOR, WEIGHT, Tokens, term_of

type Genre = Literal["reviews", "stories", "plain"]
"""Reviews judge several things each, stories complain of or praise one, and plain texts pass no judgement."""

# Fewer distinct comments have too few words that several share, and more than the second tell nothing new.
_FEWEST, _SAMPLE = 100, 3_000
# This share of the comments must praise or complain: it is 0.6 or more in reviews, and under 0.3 in headlines,
# questions and commands. So does this share of the content words, since any long document has a few that do.
_JUDGING_COMMENTS, _JUDGING_WORDS = 0.35, 0.05
# Two families of subjects shun each other if they share under this much of the comments that chance would give them.
# Comments tell one story each if that goes for this share of the pairs.
_SHUNNED, _ONE_STORY = 0.25, 0.25
# As many meetings again are taken for granted, so that a few prove nothing.
_DOUBT = 5


def genre_of(tokens: Tokens, texts: Sequence[str], language: str) -> Genre:
    """Judged by the first comments, which must be in random order."""
    tokens, known = tokens.take(np.arange(min(len(tokens), _SAMPLE))), glossary(language)
    if len(tokens) < _FEWEST or not _pass_judgement(tokens, known):
        return "plain"
    subjects = subjects_raised(cut(tokens, texts[:_SAMPLE]), known)
    return "stories" if _shunning(subjects, known) >= _ONE_STORY else "reviews"


def subjects_raised(clauses: Clauses, known: Glossary) -> sparse.csr_array:
    """Comments by the glossary's subjects, 1 where the comment holds a word that is sure of the subject."""
    clauses, subject = clauses.joined(known.compounds), np.array(list(known.sure.values()))
    of_cue = ones(np.arange(len(subject)), subject, (len(subject), len(known.families)))
    return (clauses.gather @ clauses.hits(list(known.sure)) @ of_cue).sign()


def _pass_judgement(tokens: Tokens, known: Glossary) -> bool:
    content = tokens.flags(WEIGHT >= MINOR)
    opinions = [word.term in known.opinions or term_of(word.term) in known.opinions for word in tokens.words]
    judging = content & np.array(opinions, bool)[tokens.ids]
    by_comment = np.diff(np.append(0, np.cumsum(judging))[tokens.bounds])
    return bool(np.mean(by_comment > 0) >= _JUDGING_COMMENTS and judging.sum() >= _JUDGING_WORDS * content.sum())


def _shunning(subjects: sparse.csr_array, known: Glossary) -> float:
    """The share of the pairs of common families, such as delivery and accounts, that hardly meet, beyond chance."""
    family = known.family_numbers
    raised = (subjects @ ones(np.arange(len(family)), family, (len(family), family.max() + 1))).sign()
    sizes = raised.sum(axis=0)
    expected = np.triu(np.outer(sizes, sizes) / raised.shape[0], 1)
    by_chance = special.pdtr(np.floor(_SHUNNED * expected), expected)
    shunned = (raised.T @ raised).toarray() <= _SHUNNED * expected
    return float(np.sum(expected * (shunned - by_chance)) / (np.sum(expected * (1 - by_chance)) + _DOUBT))
