"""One consensus, from distinct rows to a tree of groups with its evidence."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from moim.cluster.columns import Columns
from moim.consensus.anchors import Anchors
from moim.consensus.ballots import Ballots, renumbered
from moim.consensus.election import (
    confidence_in,
    elect,
    even_tiers,
    with_islands,
    without_tiny_groups,
)
from moim.consensus.evidence import weigh, weights_at
from moim.consensus.grid import MOST_GROUPS, granularities, most_groups
from moim.consensus.levels import choose_levels, measure_levels, rivals, score_levels
from moim.consensus.members import Ensemble, Vote, default_ensemble
from moim.consensus.models import MixtureModel, fitting_model
from moim.consensus.nesting import nest
from moim.consensus.policy import ROWS, Policy
from moim.consensus.scoreboard import MemberScore, Tally, scoreboard
from moim.consensus.tree import Tree
from moim.consensus.verdict import UNJUDGED, Structure, judge
from moim.consensus.views import FEW_ROWS, Views, build_views
from moim.core.neighbors import Neighbors, neighbor_graph
from moim.core.progress import stage
from moim.core.threads import serial_blas
from moim.core.types import Array

SAMPLE_ROWS = 20_000
"""The most distinct rows that vote. The others follow their nearest voters."""

# A clear verdict needs groups this stable on average.
CLEAR_STABILITY = 0.7
# Copies count in full, but those of the few most repeated rows by their root, or one row could outweigh all others.
HEAVIEST = 10

TIERS_NOTE = (
    "No groups are recommended. As a convenience, the rows are cut into even tiers along the direction in which they "
    "differ most; any other cut would be as good."
)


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
    modelled: bool  # whether a mixture drew them, which then found no groups within them
    tiers: bool  # whether the recommended groups are only even slices of rows that have none
    _structure: Structure
    _tally: Tally

    @property
    def structure(self) -> float:
        """How well the data separates."""
        return float(np.exp(self._structure.found))

    @property
    def reference(self) -> float:
        """How well structureless data of the same size, spread and skew does."""
        return float(np.exp(self._structure.reference))

    @property
    def verdict(self) -> Literal["clear", "weak", "none"]:
        if self._structure.margin <= 1:
            return "none"
        k = self.levels["recommended"]
        stability = np.average(self.stability(k), weights=np.bincount(self.tree.cut(k), self._tally.leaf_mass))
        return "clear" if k > 1 and stability >= CLEAR_STABILITY and self._structure.is_wide else "weak"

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
        modelled=False,
        tiers=False,
        _structure=UNJUDGED,
        _tally=Tally.of(Ballots.of([zero]), zero, np.ones(1)),
    )


def _shortfall(asked: int | None, found: int, distinct: int) -> tuple[str, ...]:
    if asked is None or found >= asked:
        return ()
    reason = f"the data has {found} distinct row{'s' * (found > 1)}" if found == distinct else "no vote parts more"
    return (f"Found {found} of the {asked} groups asked for: {reason}.",)


def _close_call(k: int, others: list[int]) -> tuple[str, ...]:
    counts = " or ".join(map(str, others))
    return (f"{counts} groups fit about as well as {k}. Ask for that number to compare.",) if others else ()


@dataclass(frozen=True)
class _Election:
    """The final vote on one level, and the groups that it draws."""

    finalists: list[Vote]
    ballots: Ballots
    labels: Array


def _by_graph(views: Views, ensemble: Ensemble, k: int) -> _Election:
    finalists = ensemble.at(k)
    evidence = weights_at(weigh(views, finalists), np.array([vote.n_groups for vote in finalists]), k)
    ballots = Ballots.of([vote.labels for vote in finalists], evidence)
    return _Election(finalists, ballots, elect(views, finalists, ballots, k))


def _by_model(model: MixtureModel, ensemble: Ensemble, k: int) -> _Election:
    """The other members are shown beside the mixtures, with no weight."""
    (votes, weights), others = model.finalists(k), ensemble.at(k)
    ballots = Ballots.of([vote.labels for vote in votes + others], np.append(weights, np.zeros(len(others))))
    return _Election(votes + others, ballots, renumbered(votes[int(weights.argmax())].labels))


@serial_blas()  # so that no sum depends on the number of threads
def fit_consensus(
    X: Array,
    *,
    counts: Array | None = None,
    columns: Columns | None = None,
    n_clusters: int | None = None,
    given: list[Vote] | None = None,
    policy: Policy = ROWS,
    seed: int = 0,
) -> Consensus:
    """Vote twice: at every granularity, to choose the level and nest the groups; then at that level, to draw them.

    X holds distinct rows in random order, and `counts` how often each occurs. `columns` are the same rows with their
    categories kept apart from their numbers. `given` votes replace those of the built-in members.
    """
    if len(X) == 1:
        return _lone_row(X, _shortfall(n_clusters, 1, 1))
    counts = counts if counts is not None and policy.counts_copies else np.ones(len(X), np.int64)
    mass = np.sqrt(counts * np.minimum(counts, np.sort(counts)[-HEAVIEST:][0]).astype(np.float64))

    stage("Finding neighbours")
    views = build_views(X, mass, policy, seed)
    most = min(len(X), MOST_GROUPS, max(most_groups(counts), 2 * (n_clusters or 0)))

    stage("Voting")
    ensemble = default_ensemble(views, most, n_clusters or 0, seed) if given is None else Ensemble([], given, [])
    votes = ensemble.ask(granularities(most)) + ensemble.cast
    ballots = Ballots.of([vote.labels for vote in votes], weights := weigh(views, votes))
    scores = score_levels(measure_levels(views, ballots, ensemble.modes, most), policy)
    k, model, columns = max(scores, key=scores.__getitem__), None, columns or Columns.of(X)
    sound = counts if columns.guessed is None else counts * ~columns.guessed
    tries_mixture = given is None and policy.tries_mixture and int(counts.sum()) > FEW_ROWS
    if tries_mixture and n_clusters != 1:
        model = fitting_model(columns, sound, by_graph=k, seed=seed)
    k = min(n_clusters or (model.best.n_groups if model else k), len(X))

    stage("Counting the votes")
    if model and n_clusters and not model.can_draw(k):
        model = None
    election = _by_model(model, ensemble, k) if model else _by_graph(views, ensemble, k)
    labels = election.labels
    if given is None and n_clusters is None:
        seeks_islands = policy.keeps_islands and not columns.is_discrete
        labels = without_tiny_groups(views, with_islands(views, labels) if seeks_islands else labels)

    stage("Comparing with structureless data")
    structure = judge(columns, sound, labels, model, seed) if policy.is_judged else UNJUDGED
    if tiers := policy.offers_tiers and tries_mixture and n_clusters is None and structure.margin <= 1:
        labels, model = even_tiers(views, counts), None
    k, notes = int(labels.max()) + 1, (TIERS_NOTE,) * tiers
    if structure.margin > 1 and n_clusters is None and policy.level_reach is None:
        notes = _close_call(k, [j for j in (model.rivals() if model else rivals(scores)) if j != k])

    confidence = confidence_in(views, election.ballots, labels)
    if model:
        confidence = model.posterior(min(n_clusters or model.best.n_groups, len(X))).max(axis=0)
        drawn, finer = model.draws(k, seed), [i for i, vote in enumerate(votes) if vote.n_groups > k]
        cast = [vote.labels for vote in drawn] + [votes[i].labels for i in finer]
        ballots = Ballots.of(cast, np.append(np.ones(len(drawn)), weights[finer]))
    elif k > most:
        cast = [vote.labels for vote in votes + election.finalists]
        ballots = Ballots.of(cast, np.append(weights, election.ballots.weights))
    leaf, tree = nest(ballots, labels, mass, most)
    return Consensus(
        anchors=Anchors.build(X, views.given_graph, leaf=leaf, group=tree.cut(k)[leaf], confidence=confidence),
        tree=tree,
        levels={"recommended": k}
        if tiers
        else choose_levels(model.scores() if model and columns.is_discrete else scores, k, tree.n_leaves, policy),
        graph=views.given_graph,
        layout=views.layout,
        scores={} if tiers else model.scores() if model else scores,
        members=scoreboard(X, mass, election.finalists, election.ballots, labels),
        notes=_shortfall(n_clusters, k, len(X)) + notes,
        modelled=model is not None,
        tiers=tiers,
        _structure=structure,
        _tally=Tally.of(ballots, leaf, mass),
    )
