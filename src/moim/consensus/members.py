"""The algorithms that vote."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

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
from moim.consensus.tree import average_linkage
from moim.consensus.views import Views
from moim.core.errors import MoimError
from moim.core.neighbors import Neighbors, neighbor_graph
from moim.core.threads import map_tasks
from moim.core.types import Array

# Rows are first gathered into this many microclusters, on which trees and eigenvectors cost almost nothing.
MICROCLUSTERS = 350
# Modularity resolutions: from two or three communities to a hundred or so.
RESOLUTIONS = 0.03 * 1.7 ** np.arange(12)
SCALES = ("fine", "medium", "broad")
SIDES = ("", " (mutual)")

Member: TypeAlias = tuple[str, Callable[[int], Array]]  # a name, and its labels for any number of groups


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
        return map_tasks(lambda q: Vote(q[1], renumbered(q[2](q[0]))), questions)

    def at(self, k: int) -> list[Vote]:
        """One vote a member, as near to k groups as it comes."""
        names = dict.fromkeys(vote.name for vote in self.cast)
        by_member = ([vote for vote in self.cast if vote.name == name] for name in names)
        return self.ask([k]) + [min(votes, key=lambda vote: abs(np.log(vote.n_groups / k))) for votes in by_member]


class _Microclusters:
    """A space with its rows gathered round a few hundred centres."""

    def __init__(self, X: Array, mass: Array, most: int, seed: int) -> None:
        count = max(MICROCLUSTERS, 5 * most // 2)
        self.X, self.row_mass, self.seed = X, mass, seed
        self.labels = np.arange(len(X))
        if len(X) > count:
            self.labels = renumbered(kmeans(X, count, init=X[:count], max_iter=3).labels)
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


def _row_members(views: Views, most: int, seed: int) -> list[Member]:
    micro = _Microclusters(views.X, views.mass, most, seed)
    return [("k-means", micro.kmeans), ("Ward", micro.ward)]


def _graph_members(views: Views, most: int, seed: int, side: int) -> list[Member]:
    """The members that see one of the graphs, or its layout. Graph linkage is that of Bonald et al. 2018."""
    layout = views.layouts[side]
    micro = _Microclusters(layout, views.mass, most, seed)
    gather = one_hot(micro.labels)
    edges = (gather.T @ views.affinities[side] @ gather).toarray().astype(np.float64)
    volumes = edges.sum(axis=1)
    chance = np.outer(volumes, volumes) / volumes.sum()
    # A trace of every possible edge orders the separate parts of a graph, which would otherwise tie.
    vectors = spectral_embedding(edges + 1e-4 * chance, most, seed)
    tree = average_linkage(edges / chance, volumes)

    def spectral(k: int) -> Array:
        points = vectors[:, :k] / np.linalg.norm(vectors[:, :k], axis=1, keepdims=True)
        return micro.split(np.ascontiguousarray(points, np.float32), k).labels[micro.labels]

    members: list[Member] = [
        ("spectral", spectral),
        ("graph linkage", lambda k: tree.cut(k)[micro.labels]),
        ("k-means on layout", micro.kmeans),
        ("Ward on layout", micro.ward),
        ("density on layout", density_peaks(neighbor_graph(layout, 20), views.mass, "layout").cut),
    ]
    return [(name + SIDES[side], member) for name, member in members]


def density_peaks(graph: Neighbors, mass: Array, scale: str, dimensions: int = 2) -> Modes:
    """Peaks at one of four degrees of smoothing. Repeated rows make their place denser."""
    # Modes takes density to be the inverse square of a distance, which on a line would double every ripple.
    near, distances = graph.indices, np.sqrt(graph.distances) if dimensions == 1 else graph.distances
    radii = {
        "fine": lambda: distances[:, :5].mean(axis=1),
        "medium": lambda: 1.3 * distances[:, :15].mean(axis=1),
        "broad": lambda: distances[:, -10:].mean(axis=1)[near].mean(axis=1),
        "layout": lambda: distances[:, -1],
    }[scale]()
    crowding = np.sqrt((mass + mass[near[:, :5]].mean(axis=1)) / (2 * mass.mean()))
    near, distances = (values[:, : 10 if scale == "fine" else 15] for values in (near, distances))
    edges = Neighbors(near, distances / np.minimum(crowding[:, None], crowding[near]))
    return Modes(edges, radii / crowding, mass / mass.mean())


def default_ensemble(views: Views, most: int, seed: int) -> Ensemble:
    """Every built-in member, ready to be asked for up to `most` groups."""

    def dbscan() -> Vote:
        return Vote("DBSCAN", DBSCAN(eps="auto").fit(views.X if views.is_shape else views.layouts[0]).labels_)

    def community(i: int) -> Vote:
        return Vote("communities" + SIDES[i % 2], communities(views.affinities[i % 2], RESOLUTIONS[i], seed + i))

    tasks: list[Callable[[], Any]] = [
        partial(_row_members, views, most, seed),
        *(partial(_graph_members, views, most, seed, side) for side in (0, 1)),
        *(partial(density_peaks, views.graph, views.mass, scale, views.dimensions) for scale in SCALES),
        dbscan,
        *(partial(community, i) for i in range(len(RESOLUTIONS))),
    ]
    rows, plain, mutual, *rest = map_tasks(lambda task: task(), tasks)
    modes, cast = rest[: len(SCALES)], rest[len(SCALES) :]
    peaks = [(f"density ({scale})", found.cut) for scale, found in zip(SCALES, modes, strict=True)]
    cast = [vote for vote in cast if 1 < vote.n_groups <= 1.3 * most]
    return Ensemble(members=rows + peaks + plain + mutual, cast=cast, modes=modes[:2])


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
