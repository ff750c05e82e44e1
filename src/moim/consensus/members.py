"""The algorithms that vote."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from moim.cluster.agglomerative import cut_tree
from moim.cluster.communities import communities
from moim.cluster.dbscan import DBSCAN
from moim.cluster.kmeans import kmeans
from moim.cluster.lloyd import KMeansResult
from moim.cluster.modes import Modes
from moim.cluster.spectral import spectral_embedding
from moim.cluster.ward import ward_tree
from moim.consensus.ballots import one_hot, renumbered
from moim.consensus.grid import STEP
from moim.consensus.tree import average_linkage
from moim.consensus.views import NEIGHBORS, Views
from moim.core.errors import MoimError
from moim.core.neighbors import Neighbors, neighbor_graph
from moim.core.threads import map_tasks
from moim.core.types import Array

# Rows are first gathered into this many microclusters, on which trees and eigenvectors cost almost nothing.
MICROCLUSTERS = 350
# Modularity's resolution is halved and doubled this many times: from two or three communities to a hundred or so.
OCTAVES = 5
# How many neighbours measure the density. Fewer see thin shapes, and more see valleys through noise.
SCALES = {name: NEIGHBORS // 2**halvings for halvings, name in enumerate(("broad", "medium", "fine"))}

type Member = tuple[str, Callable[[int], Array | None]]  # a name, and its labels for a number of groups, if any


@dataclass(frozen=True)
class Vote:
    """One member's labels; -1 abstains."""

    name: str
    labels: Array

    @property
    def n_groups(self) -> int:
        return int(self.labels.max()) + 1


@dataclass(frozen=True)
class Ensemble:
    """Members that can be asked for any number of groups, and the votes of those that choose their own."""

    members: list[Member]
    cast: list[Vote]
    modes: list[Modes]  # the density peaks that tell how many groups a shape has

    def ask(self, ks: Sequence[int]) -> list[Vote]:
        questions = [(k, *member) for k in reversed(ks) for member in self.members]
        answers = zip(questions, map_tasks(lambda q: q[2](q[0]), questions), strict=True)
        return [Vote(name, renumbered(labels)) for (_, name, _), labels in answers if labels is not None]

    def at(self, k: int) -> list[Vote]:
        """One vote a member, as near to k groups as it comes."""
        names = dict.fromkeys(vote.name for vote in self.cast)
        by_member = ([vote for vote in self.cast if vote.name == name] for name in names)
        return self.ask([k]) + [min(votes, key=lambda vote: abs(np.log(vote.n_groups / k))) for votes in by_member]


class _Microclusters:
    """A space with its rows gathered round a few hundred centres."""

    def __init__(self, X: Array, mass: Array, count: int, seed: int) -> None:
        self.X, self.row_mass, self.seed = X, mass, seed
        self.labels = np.arange(len(X))
        if len(X) > count:
            self.labels = renumbered(kmeans(X, count, init=X[:count], max_iter=2).labels)
        self.mass = np.bincount(self.labels, mass)
        self.centers = ((one_hot(self.labels, mass).T @ X) / self.mass[:, None]).astype(np.float32)
        self._ward = ward_tree(self.centers, self.mass)

    def ward(self, k: int) -> Array:
        return cut_tree(self._ward, k)[self.labels]

    def split(self, points: Array, k: int) -> KMeansResult:
        return kmeans(points, min(k, len(points)), weights=self.mass, seed=self.seed + k)

    def kmeans(self, k: int) -> Array:
        start = self.split(self.centers, k).centers
        return kmeans(self.X, len(start), weights=self.row_mass, init=start, max_iter=2).labels


def _row_members(views: Views, count: int, seed: int) -> list[Member]:
    micro = _Microclusters(views.X, views.mass, count, seed)
    return [("k-means", micro.kmeans), ("Ward", micro.ward)]


def _graph_members(views: Views, count: int, most: int, seed: int) -> list[Member]:
    """The members that see the graph, or its layout. Graph linkage is that of Bonald et al. 2018."""
    micro = _Microclusters(views.layout, views.mass, MICROCLUSTERS, seed)
    finer = micro if count == MICROCLUSTERS else _Microclusters(views.layout, views.mass, count, seed)
    gather = one_hot(micro.labels)
    edges = (gather.T @ views.affinity @ gather).toarray().astype(np.float64)
    volumes = edges.sum(axis=1)
    chance = np.outer(volumes, volumes) / volumes.sum()
    # A trace of every possible edge orders the separate parts of a graph, which would otherwise tie.
    vectors = spectral_embedding(edges + 1e-4 * chance, most, seed)
    tree = average_linkage(edges / chance, volumes)

    def spectral(k: int) -> Array | None:
        if k > most:
            return None
        points = vectors[:, :k] / np.linalg.norm(vectors[:, :k], axis=1, keepdims=True)
        return micro.split(np.ascontiguousarray(points, np.float32), k).labels[micro.labels]

    return [
        ("spectral", spectral),
        ("graph linkage", lambda k: tree.cut(k)[micro.labels] if k <= most else None),
        ("k-means on layout", finer.kmeans),
        ("Ward on layout", finer.ward),
        ("density on layout", _density_peaks(neighbor_graph(views.layout, NEIGHBORS), views.mass, NEIGHBORS).cut),
    ]


def _density_peaks(graph: Neighbors, mass: Array, reach: int, dimensions: int = 2) -> Modes:
    """Peaks of the density among the `reach` nearest. Repeated rows make their place denser."""
    near, distances, mass = graph.indices[:, :reach], graph.distances[:, :reach], mass / mass.mean()
    # Modes takes density to be the inverse square of a distance, which on a line would double every ripple.
    distances = np.sqrt(distances) if dimensions == 1 else distances
    crowding = np.sqrt((mass + mass[near].mean(axis=1)) / 2)
    edges = Neighbors(near, distances / np.minimum(crowding[:, None], crowding[near]))
    return Modes(edges, distances.mean(axis=1) / crowding, mass)


def default_ensemble(views: Views, most: int, asked: int, seed: int) -> Ensemble:
    """Every built-in member, ready for up to `most` groups, and for `asked` if it needs no matrix of pairs."""

    def dbscan() -> Vote:
        return Vote("DBSCAN", DBSCAN(eps="auto").fit(views.X if views.is_shape else views.layout).labels_)

    def community(octave: int) -> Vote:
        return Vote("communities", communities(views.affinity, 2.0**octave, seed + OCTAVES + octave))

    count = max(MICROCLUSTERS, 2 * asked)
    tasks: list[Callable[[], Any]] = [
        partial(_graph_members, views, count, most, seed),
        partial(_row_members, views, count, seed),
        *(partial(_density_peaks, views.graph, views.mass, reach, views.dimensions) for reach in SCALES.values()),
        dbscan,
        *(partial(community, octave) for octave in range(-OCTAVES, OCTAVES)),
    ]
    on_graph, on_rows, *rest = map_tasks(lambda task: task(), tasks)
    modes, cast = rest[: len(SCALES)], rest[len(SCALES) :]
    peaks = [(f"density ({scale})", found.cut) for scale, found in zip(SCALES, modes, strict=True)]
    cast = [vote for vote in cast if 1 < vote.n_groups <= STEP * most]
    return Ensemble(members=on_rows + peaks + on_graph, cast=cast, modes=modes)


def cast_votes(members: Sequence[Any], X: Any, counts: Array, seed: int) -> list[Vote]:
    """The user's own clusterers, each fitted once on a copy. One with no seed of its own gets this fit's."""
    votes: list[Vote] = []
    for member in members:
        if not hasattr(member, "fit_predict"):
            raise MoimError(f"members holds {member!r}, which has no fit_predict; give scikit-learn clusterers.")
        member = clone(member, safe=False)
        if getattr(member, "random_state", 0) is None:
            member.random_state = seed
        weighted = counts.max() > 1 and has_fit_parameter(member, "sample_weight")
        labels = member.fit_predict(X, **({"sample_weight": counts} if weighted else {}))
        name = type(member).__name__
        namesakes = sum(vote.name.split()[0] == name for vote in votes)
        votes.append(Vote(f"{name} {namesakes + 1}" if namesakes else name, renumbered(np.asarray(labels, np.intp))))
    if not any(vote.n_groups for vote in votes):
        raise MoimError("no member put any row in a group; give at least one clusterer that does, or members=None.")
    return [vote for vote in votes if vote.n_groups]
