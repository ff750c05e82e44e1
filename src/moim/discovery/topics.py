"""From the comments' words to topics at each level, each with its cues, name and stability."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import adjusted_rand_score

from moim.consensus.ballots import one_hot
from moim.core.threads import serial_blas
from moim.core.types import Array
from moim.discovery.candidates import Candidates, find_candidates
from moim.discovery.naming import Namer, unused_name
from moim.discovery.similarity import family_shares, likeness
from moim.discovery.vote import MOST_TOPICS, Election, elect, stability
from moim.features.text.clauses import Cue
from moim.features.text.cues import Cues
from moim.features.text.encoder import Encoded
from moim.features.text.glossary import Glossary, glossary
from moim.features.text.lexicon import SHARED_BY
from moim.features.text.words import term_of

GENERAL = {"ko": "일반 의견", "en": "general comments"}
# How far a cue alone is believed if the glossary is not sure of it.
_UNSURE = 0.8
# A topic is of a family if its cues belong to it this far, on average.
_IN_FAMILY = 0.25


@dataclass(frozen=True, kw_only=True)
class TopicLevel:
    """Topics, and last the general group."""

    of_leaf: Array
    names: list[str]
    words: list[tuple[str, ...]]
    stability: Array
    agreement: Array  # topics by topics: the mean share of votes that join their cues


@dataclass(frozen=True, kw_only=True)
class Discovery:
    cues: Cues  # the last leaf has none: it is the general group's
    levels: Mapping[str, TopicLevel]  # coarsest first
    members: Mapping[str, tuple[int, float]]  # each one's number of groups, and its agreement with the consensus


@serial_blas()  # so that no sum depends on the number of threads
def discover(comments: Encoded, *, language: str, model: str | None, stop_words: Sequence[str]) -> Discovery | None:
    """None if no word makes a topic. `model` reads English words."""
    known, stop_terms = glossary(language), frozenset(map(term_of, stop_words))
    clauses = comments.clauses.joined(known.compounds)
    found = find_candidates(clauses, known, stop_terms)
    if not found.cues:
        return None
    election = elect(found, likeness(found, clauses, known, model))
    if not len(used := np.flatnonzero(election.leaf >= 0)):
        return None
    namer, leaf = Namer(clauses, known, found), election.leaf[used]

    def level(of_cue: Array, titles: Mapping[int, str]) -> TopicLevel:
        """Cues labelled -1 are the general group's at this level."""
        k = int(of_cue.max()) + 1
        members = [np.flatnonzero(of_cue == group) for group in range(k)]
        names = [GENERAL.get(language, GENERAL["en"])]
        for group, cues in enumerate(members):
            names.append(unused_name([titles[group]] if group in titles else namer.names(cues), names))
        labels = np.where(of_cue < 0, k, of_cue)
        of_leaf = np.full(leaf.max() + 2, k)
        of_leaf[leaf] = labels[used]
        shares = one_hot(labels, found.sizes / np.bincount(labels, found.sizes)[labels], k + 1)
        commonest = (cues[np.argsort(-found.sizes[cues], kind="stable")] for cues in members)
        stable = np.mean([stability(labels, votes, found.sizes) for votes in election.votes.values()], axis=0)
        return TopicLevel(
            of_leaf=of_leaf,
            names=[*names[1:], names[0]],
            words=[*(tuple(namer.written(found.cues[cue]) for cue in cues) for cues in commonest), ()],
            stability=np.append(stable[:k], 0),
            agreement=shares.T @ election.together @ shares,
        )

    topic = np.where(election.topic < MOST_TOPICS, election.topic, -1)
    parent, titles = _parents(found, topic, known, language)
    levels = {"recommended": level(topic, {})}
    if 0 < parent.max() < topic.max():
        levels = {"coarse": level(parent, titles), **levels}
    if leaf.max() > topic.max():
        levels["fine"] = level(election.leaf, {})
    shown = topic >= 0
    common = clauses.in_comments.sum(axis=0) >= SHARED_BY
    compounds = {term for term in known.compounds if term in clauses.terms and common[clauses.terms[term]]}
    return Discovery(
        cues=_cues(found, election, known, stop_terms, compounds),
        levels=levels,
        members={
            name: (len(np.unique(votes[shown])), float(adjusted_rand_score(topic[shown], votes[shown])))
            for name, votes in election.votes.items()
        },
    )


def _parents(found: Candidates, topic: Array, known: Glossary, language: str) -> tuple[Array, dict[int, str]]:
    """Each cue's parent topic, and the names of the parents that join topics of one of the glossary's families."""
    families, shares = family_shares(found, known)
    weights = one_hot(topic + 1, found.sizes)[:, 1:]
    belongs = weights.T @ shares / weights.sum(axis=0)[:, None]
    alone = len(families) + np.arange(len(belongs))
    kinds, parent, sizes = np.unique(
        np.where(belongs.max(axis=1) >= _IN_FAMILY, belongs.argmax(axis=1), alone),
        return_inverse=True,
        return_counts=True,
    )
    titles = {int(group): families[kinds[group]][language != "ko"] for group in np.flatnonzero(sizes > 1)}
    return np.append(parent, -1)[topic], titles


def _cues(
    found: Candidates, election: Election, known: Glossary, stop_terms: frozenset[str], compounds: set[str]
) -> Cues:
    """The elected cues and, for a topic that has most of one of the glossary's subjects, its other sure words.

    Those are stored whether or not the file has them, so they tell nothing of any comment.
    """
    used = np.flatnonzero(election.leaf >= 0)
    topic, sizes = election.topic[used], found.sizes[used]
    backing = np.average(
        election.together[np.ix_(used, used)], axis=1, weights=(topic[:, None] == topic) * np.sqrt(sizes)
    )
    strength = backing * np.where(found.sure[used].any(axis=1), 1, _UNSURE)
    lines: dict[Cue, tuple[int, float]] = {
        found.cues[cue]: (int(election.leaf[cue]), float(each)) for cue, each in zip(used, strength, strict=True)
    }
    by_topic, by_leaf = (one_hot(labels, sizes).T @ found.sure[used] for labels in (topic, election.leaf[used]))
    owned, leaves = by_topic.max(axis=0) > found.sizes @ found.sure / 2, by_leaf.argmax(axis=0)
    weighed = set(found.weighed)
    for cue, subject in known.sure.items():
        general = len(cue) == 1 and cue[0] in known.general
        if owned[subject] and cue not in weighed and not general and stop_terms.isdisjoint(cue):
            lines[cue] = int(leaves[subject]), _UNSURE
    leaf, weight = zip(*lines.values(), strict=True)
    compounds |= {term for cue in lines for term in cue} & known.compounds
    return Cues(tuple(lines), np.array(leaf, np.int32), np.array(weight, np.float32), frozenset(compounds))
