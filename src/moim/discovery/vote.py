"""Members group the cues, their consensus makes the topics, and the best of those are nested into levels."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from moim.consensus.ballots import one_hot
from moim.core.types import Array
from moim.discovery.candidates import MERIT_WORTH, Candidates
from moim.discovery.similarity import Likeness
from moim.features.text.lexicon import SHARED_BY

# Each view's usual say. A member trusts one of them this many times more, and cuts at each of these likenesses.
_SAY = {"clauses": 1.4, "whole comments": 0.4, "neighbouring words": 0.85}
_FAVOUR = 2.5
_CUTS = {"broad": 0.39, "medium": 0.44, "fine": 0.49}
# Cues are one topic if this share of the votes joins them. More splits one problem by its wording.
_QUORUM = 0.35
# With the general group that makes 40, as many as anyone reads. The fine level lists the rest, up to the second.
MOST_TOPICS, _MOST_FINE_TOPICS = 39, 150
# A topic whose cues have less merit on average is a filler, a brand or a product. A small one needs more.
_LEAST_MERIT = 0.13
# A subtopic's cues are this alike without the glossary, and it has this many comments and this share of its topic's.
_SUBTOPIC_CUT, _SUBTOPIC_SIZE, _SUBTOPIC_SHARE = 0.35, 15, 0.12
# What a hint loses by joining no sure word: the file does not bear it out.
_DOUBT = 0.3
# An unsure cue stays with sure ones if its comments are this far among theirs, it is this like them, or this much of
# what it hints at is theirs. Lower values count more comments, and more of them wrongly.
_TIED, _SIMILAR, _AIMED = 0.3, 0.45, 0.9
# A facet's comments are this far among its host's, where chance is 0. Topics that go together reach 2/3.
_FACET = 0.8


@dataclass(frozen=True, kw_only=True)
class Election:
    """Topics are numbered from the best. -1 is no topic."""

    topic: Array  # of each cue
    leaf: Array  # of each cue: its subtopic
    together: Array  # cues by cues: the share of the votes that join them
    votes: dict[str, Array]  # each member's group for each cue


def _groups(alike: Array, cuts: list[float]) -> list[Array]:
    """Average linkage, stopped at each of these likenesses."""
    if len(alike) < 2:
        return [np.zeros(len(alike), int) for _ in cuts]
    top = max(float(alike.max()), *cuts)
    tree = linkage(squareform(top - alike, checks=False), "average")
    return [fcluster(tree, top - cut, "distance") - 1 for cut in cuts]


def mixed(likeness: Likeness, favourite: str | None = None) -> Array:
    say = {name: weight * (_FAVOUR if name == favourite else 1) for name, weight in _SAY.items()}
    return np.asarray(sum(weight / sum(say.values()) * likeness.views[name] for name, weight in say.items()))


def comments_of(found: Candidates, labels: Array) -> sparse.csr_array:
    """Comments by groups of cues, 1 where the comment holds one of the group's. Label -1 is no group."""
    return (found.in_comments @ one_hot(labels + 1)).sign()[:, 1:]


def elect(found: Candidates, likeness: Likeness) -> Election:
    votes = {
        f"{view} ({scale})": labels
        for view in _SAY
        for scale, labels in zip(_CUTS, _groups(mixed(likeness, view) + likeness.prior, [*_CUTS.values()]), strict=True)
    }
    ballots = sparse.hstack([one_hot(labels) for labels in votes.values()], format="csr")
    together = (ballots @ ballots.T).toarray() / len(votes)
    alike = mixed(likeness)
    group = _without_facets(found, _one_a_subject(found, _groups(together, [_QUORUM])[0]))
    backed = np.bincount(group, found.sure.sum(axis=1)) > 0
    merits = found.merit - _DOUBT * found.hints.sum(axis=1) * ~backed[group]
    merit = np.bincount(group, merits * found.sizes) / np.bincount(group, found.sizes)
    sizes = comments_of(found, group).sum(axis=0)
    ranked = np.argsort(-np.log(sizes) - MERIT_WORTH * merit, kind="stable")
    able = (merit >= _LEAST_MERIT) & (sizes * merit >= SHARED_BY)
    ranked = ranked[able[ranked]][:_MOST_FINE_TOPICS]
    rank = np.full(len(merit), -1)
    rank[ranked] = np.arange(len(ranked))
    topic, leaf = np.where(_strays(found, group, alike), -1, rank[group]), np.full(len(group), -1)
    for number in range(len(ranked)):
        cues = np.flatnonzero(topic == number)
        parts = _subtopics(found, cues, alike) if number < MOST_TOPICS else 0
        leaf[cues] = leaf.max() + 1 + parts
    return Election(topic=topic, leaf=leaf, together=together, votes=votes)


def _strays(found: Candidates, group: Array, alike: Array) -> Array:
    """The cues that came along with a group's sure words, but that nothing ties to those: they have other uses too."""
    sure, own = found.sure.any(axis=1), (np.arange(len(group)), group)
    cores = one_hot(group, sure * found.sizes)
    holders = (found.in_comments @ cores).sign()
    tied = _inside(found.in_comments, holders)[own] >= _TIED
    similar = (alike @ cores)[own] >= _SIMILAR * cores.sum(axis=0)[group]
    aimed = (found.hints * (cores.T @ found.sure > 0)[group]).sum(axis=1) > _AIMED * found.hints.sum(axis=1)
    return np.asarray(~(sure | tied | similar | aimed) & (found.sizes <= holders.sum(axis=0)[group]))


def _inside(first: sparse.csr_array, second: sparse.csr_array) -> Array:
    """How far the comments of each column of `first` are among those of each of `second`: 0 by chance, at most 1."""
    sizes, shares = first.sum(axis=0), second.mean(axis=0)
    return np.asarray(((first.T @ second).toarray() - np.outer(sizes, shares)) / (np.outer(sizes, 1 - shares) + 1))


def _one_a_subject(found: Candidates, group: Array) -> Array:
    """Groups that are mostly the sure words of one subject were parted by their other words, and join again."""
    weights = one_hot(group, found.sizes)
    subjects = weights.T @ found.sure
    led = subjects.max(axis=1) > weights.sum(axis=0) / 2
    return np.unique(np.where(led, subjects.argmax(axis=1), -1 - np.arange(len(led))), return_inverse=True)[1][group]


def _without_facets(found: Candidates, group: Array) -> Array:
    """A group that is hardly ever raised without a larger one is a facet of it, and joins it."""
    single = np.array([len(cue) == 1 for cue in found.cues])  # a pair is never raised without its own words
    holders = (found.in_comments @ one_hot(group, single)).sign()
    sizes = holders.sum(axis=0)
    inside = _inside(holders, holders) * (sizes[:, None] < sizes) * (sizes < holders.shape[0] / 2)
    host = np.arange(len(sizes))
    for facet in np.argsort(-sizes, kind="stable"):
        if inside[facet].max() >= _FACET:
            host[facet] = host[inside[facet].argmax()]
    return np.unique(host, return_inverse=True)[1][group]


def _subtopics(found: Candidates, cues: Array, alike: Array) -> Array:
    """The parts of one topic. Cues of parts too small to stand alone join the part that they are most like."""
    alike, holders = alike[np.ix_(cues, cues)], found.in_comments[:, cues]
    part = _groups(alike, [_SUBTOPIC_CUT])[0]
    sizes = (holders @ one_hot(part)).sign().sum(axis=0)
    large = np.flatnonzero(sizes >= max(_SUBTOPIC_SIZE, _SUBTOPIC_SHARE * np.count_nonzero(holders.sum(axis=1))))
    if len(large) < 2:
        return np.zeros(len(part), int)
    inside = part[:, None] == large
    return np.where(inside.any(axis=1), inside.argmax(axis=1), (alike @ (inside / inside.sum(axis=0))).argmax(axis=1))


def stability(labels: Array, votes: Array, sizes: Array) -> Array:
    """For each group of cues, its Jaccard overlap by comments with the best match among one member's groups."""
    shared = (one_hot(labels, sizes).T @ one_hot(votes)).toarray()
    return np.asarray((shared / (shared.sum(axis=1, keepdims=True) + np.bincount(votes, sizes) - shared)).max(axis=1))
