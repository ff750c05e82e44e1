"""One consensus, from distinct rows to a tree of groups with its evidence."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from moim.consensus.anchors import Anchors
from moim.consensus.ballots import Ballots
from moim.consensus.election import confidence_in, elect, mixture_or_vote, with_islands, without_tiny_groups
from moim.consensus.evidence import weigh, weights_at
from moim.consensus.levels import choose_levels, granularities, most_groups, recommend, score_levels
from moim.consensus.members import Ensemble, Vote, default_ensemble
from moim.consensus.nesting import nest
from moim.consensus.policy import ROWS, Policy
from moim.consensus.scoreboard import MemberScore, Tally, scoreboard
from moim.consensus.tree import Tree
from moim.consensus.verdict import UNJUDGED, Structure, measure_structure
from moim.consensus.views import build_views
from moim.core.neighbors import Neighbors, neighbor_graph
from moim.core.progress import stage
from moim.core.threads import serial_blas
from moim.core.types import Array

SAMPLE_ROWS = 20_000
"""The most distinct rows that vote. The others follow their nearest voters."""

# A clear verdict needs groups this stable on average, and this many times the margin over structureless data.
CLEAR_STABILITY = 0.7
CLEAR_MARGIN = 1.5
# Copies count in full, but those of the few most repeated rows by their root, or one row could outweigh all others.
HEAVIEST = 10


@dataclass(frozen=True)
class Consensus:
    """`levels` names cuts of `tree`; `scores` is the evidence for each number of groups, the best being 1."""

    anchors: Anchors
    tree: Tree
    levels: dict[str, int]
    graph: Neighbors
    layout: Array
    scores: dict[int, float]
    members: tuple[MemberScore, ...]
    notes: tuple[str, ...]
    _structure: Structure
    _tally: Tally

    @property
    def structure(self) -> float:
        """How well the data separates."""
        return self._structure.found

    @property
    def reference(self) -> float:
        """How well structureless data of the same size, spread and skew does."""
        return self._structure.reference

    @property
    def verdict(self) -> Literal["clear", "weak", "none"]:
        if self.structure <= self._structure.bar:
            return "none"
        k = self.levels["recommended"]
        stability = np.average(self.stability(k), weights=np.bincount(self.tree.cut(k), self._tally.leaf_mass))
        return "clear" if k > 1 and stability >= CLEAR_STABILITY and self._structure.margin >= CLEAR_MARGIN else "weak"

    def stability(self, k: int) -> Array:
        """For each group of `tree.cut(k)`, how well the members' clusters match it, from 0 to 1."""
        return self._tally.stability(self.tree.cut(k))

    def agreement(self, k: int) -> Array:
        """For each pair of groups of `tree.cut(k)`, the mean share of votes that put their rows together."""
        return self._tally.agreement(self.tree.cut(k))


def _lone_row(X: Array, notes: tuple[str, ...]) -> Consensus:
    graph, zero = neighbor_graph(X, 1), np.zeros(1, np.int32)
    return Consensus(
        anchors=Anchors.build(X, graph, leaf=zero, group=zero, confidence=np.ones(1)),
        tree=Tree(np.empty((0, 2), np.int32)),
        levels={"recommended": 1},
        graph=graph,
        layout=np.zeros((1, 2)),
        scores={},
        members=(),
        notes=notes,
        _structure=UNJUDGED,
        _tally=Tally.of(Ballots.of([zero]), zero, np.ones(1)),
    )


def _shortfall(asked: int | None, found: int, distinct: int) -> tuple[str, ...]:
    if asked is None or found >= asked:
        return ()
    reason = f"the data has {found} distinct row{'s' * (found > 1)}" if found == distinct else "no vote parts more"
    return (f"Found {found} of the {asked} groups asked for: {reason}.",)


@serial_blas()  # so that no sum depends on the number of threads
def fit_consensus(
    X: Array,
    *,
    counts: Array | None = None,
    n_clusters: int | None = None,
    given: list[Vote] | None = None,
    policy: Policy = ROWS,
    seed: int = 0,
) -> Consensus:
    """Vote twice: at every granularity, to choose the level and nest the groups; then at that level, to draw them.

    X holds distinct rows in random order, and `counts` how often each occurs. `given` votes replace those of the
    built-in members.
    """
    if len(X) == 1:
        return _lone_row(X, _shortfall(n_clusters, 1, 1))
    counts = counts if counts is not None and policy.counts_copies else np.ones(len(X), np.int64)
    mass = np.sqrt(counts * np.minimum(counts, np.sort(counts)[-HEAVIEST:][0]).astype(np.float64))

    stage("Finding neighbours")
    views = build_views(X, mass, policy, seed)
    most = min(len(X), max(most_groups(counts), 2 * (n_clusters or 0)))

    stage("Voting")
    ensemble = default_ensemble(views, most, seed) if given is None else Ensemble([], given, [])
    votes = ensemble.ask(granularities(most)) + ensemble.cast
    ballots = Ballots.of([vote.labels for vote in votes], weigh(views, votes))
    scores = score_levels(views, ballots, ensemble.modes, most)
    k = min(n_clusters or recommend(scores, views.is_shape), len(X))

    stage("Counting the votes")
    finalists = ensemble.at(k)
    evidence = weights_at(weigh(views, finalists), np.array([vote.n_groups for vote in finalists]), k)
    final = Ballots.of([vote.labels for vote in finalists], evidence)
    labels = elect(views, finalists, final, k)
    if given is None and k > 1 and policy.tries_mixture:
        labels = mixture_or_vote(views, labels, finalists[0].labels)
    if given is None and n_clusters is None:
        labels = without_tiny_groups(views, with_islands(views, labels) if policy.keeps_islands else labels)
    k = int(labels.max()) + 1

    leaf, tree = nest(ballots, labels, mass, most)
    graph = Neighbors(views.graph.indices, views.graph.distances * np.float32(views.unit))
    confidence = confidence_in(views, final, labels)

    stage("Comparing with structureless data")
    return Consensus(
        anchors=Anchors.build(X, graph, leaf=leaf, group=tree.cut(k)[leaf], confidence=confidence),
        tree=tree,
        levels=choose_levels(scores, k, tree.n_leaves, policy),
        graph=graph,
        layout=views.layouts[0],
        scores=scores,
        members=scoreboard(X, mass, finalists, final, labels),
        notes=_shortfall(n_clusters, k, len(X)),
        _structure=measure_structure(X, counts, views.dimensions, seed),
        _tally=Tally.of(ballots, leaf, mass),
    )
