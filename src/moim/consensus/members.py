"""The algorithms that vote."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from moim.cluster.agglomerative import cut_tree, ward_tree
from moim.cluster.communities import communities
from moim.cluster.dbscan import DBSCAN
from moim.cluster.kmeans import kmeans
from moim.cluster.modes import Modes
from moim.cluster.spectral import spectral_embedding
from moim.consensus.ballots import one_hot, renumbered
from moim.consensus.tree import average_linkage
from moim.consensus.views import Views
from moim.core.errors import MoimError
from moim.core.neighbors import Neighbors, neighbor_graph
from moim.core.threads import map_tasks
from moim.core.types import Array

# Rows are first gathered into this many small clumps, on which trees and eigenvectors cost almost nothing.
CLUMPS = 350
# Modularity resolutions: from two or three communities to a hundred or so.
RESOLUTIONS = 0.03 * 1.7 ** np.arange(12)


@dataclass(frozen=True)
class Vote:
    """One member's labels; -1 abstains."""

    name: str
    family: str
    labels: Array

    @property
    def n_groups(self) -> int:
        return int(self.labels.max()) + 1


@dataclass(frozen=True)
class Panel:
    """Members that can be asked for any number of groups, and the votes of those that choose their own."""

    askable: list[tuple[str, str, Callable[[int], Array]]]
    cast: list[Vote]
    modes: list[Modes]  # the density peaks that tell how many groups a shape has

    def ask(self, ks: Sequence[int]) -> list[Vote]:
        questions = [(k, *member) for k in reversed(ks) for member in self.askable]
        return map_tasks(lambda q: Vote(q[1], q[2], renumbered(q[3](q[0]))), questions)

    def at(self, k: int) -> list[Vote]:
        """One vote a member, as near to k groups as it comes."""
        nearest: dict[str, Vote] = {}
        for vote in self.cast:
            if vote.name not in nearest or abs(np.log(vote.n_groups / k)) < abs(np.log(nearest[vote.name].n_groups / k)):
                nearest[vote.name] = vote
        return self.ask([k]) + list(nearest.values())


class _Clumps:
    """A space with its rows gathered round a few hundred centres."""

    def __init__(self, X: Array, mass: Array, seed: int, count: int) -> None:
        self.X, self.row_mass, self.seed = X, mass, seed
        self.labels = np.arange(len(X))
        if len(X) > count:
            self.labels = renumbered(kmeans(X, count, init=X[:count], max_iter=3).labels)
        self.mass = np.bincount(self.labels, mass)
        self.centers = ((one_hot(self.labels, mass).T @ X) / self.mass[:, None]).astype(np.float32)
        self._ward = ward_tree(self.centers, self.mass)

    def ward(self, k: int) -> Array:
        return cut_tree(self._ward, k)[self.labels]

    def split(self, points: Array, k: int) -> Any:
        return kmeans(points, min(k, len(points)), weights=self.mass, seed=self.seed + k)

    def kmeans(self, k: int) -> Array:
        start = self.split(self.centers, k).centers
        return kmeans(self.X, len(start), weights=self.row_mass, init=start, max_iter=2).labels


def _graph_members(views: Views, clumps: _Clumps, most: int) -> list[tuple[str, str, Callable[[int], Array]]]:
    """Spectral clustering, and average linkage by shared edges (Bonald et al. 2018), of the graph between clumps."""
    gather = one_hot(clumps.labels)
    edges = (gather.T @ views.affinities[0] @ gather).toarray().astype(np.float64)
    volumes = edges.sum(axis=1)
    chance = np.outer(volumes, volumes) / volumes.sum()
    # A trace of every possible edge orders the separate parts of a graph, which would otherwise tie.
    vectors = spectral_embedding(edges + 1e-4 * chance, most, clumps.seed)
    tree = average_linkage(edges / chance, volumes)

    def spectral(k: int) -> Array:
        points = vectors[:, :k] / np.linalg.norm(vectors[:, :k], axis=1, keepdims=True)
        return clumps.split(np.ascontiguousarray(points, np.float32), k).labels[clumps.labels]

    return [("spectral", "spectral", spectral), ("graph linkage", "agglomerative", lambda k: tree.cut(k)[clumps.labels])]


def density_peaks(graph: Neighbors, mass: Array, scale: str) -> Modes:
    """Peaks at one of four degrees of smoothing. Repeated rows make their place denser."""
    near, distances = graph.indices, graph.distances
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


def default_panel(views: Views, most: int, seed: int) -> Panel:
    """Every built-in member, ready to be asked for up to `most` groups."""
    count = max(CLUMPS, 5 * most // 2)
    scales = ("layout", "fine", "medium", "broad")

    def peaks(scale: str) -> Modes:
        graph = neighbor_graph(views.layouts[0], 20) if scale == "layout" else views.graph
        return density_peaks(graph, views.mass, scale)

    def dbscan() -> Vote:
        space = views.X if views.is_shape else views.layouts[0]
        return Vote("DBSCAN", "dbscan", DBSCAN(eps="auto").fit(space).labels_)

    def community(i: int) -> Vote:
        return Vote("communities", "communities", communities(views.affinities[i % 2], RESOLUTIONS[i], seed + i))

    tasks: list[Callable[[], Any]] = [partial(_Clumps, X, views.mass, seed, count) for X in (views.X, *views.layouts)]
    tasks += [partial(peaks, scale) for scale in scales]
    tasks += [dbscan, *(partial(community, i) for i in range(len(RESOLUTIONS)))]
    rows, layout, mutual, *rest = map_tasks(lambda task: task(), tasks)
    modes, cast = rest[: len(scales)], rest[len(scales) :]
    askable = [
        ("k-means", "kmeans", rows.kmeans),
        ("Ward", "agglomerative", rows.ward),
        *_graph_members(views, layout, most),
        ("k-means on layout", "layout", layout.kmeans),
        ("Ward on layout", "layout", layout.ward),
        ("Ward on mutual layout", "layout", mutual.ward),
        *((f"density peaks ({scale})", "density", found.cut) for scale, found in zip(scales, modes, strict=True)),
    ]
    return Panel(askable, [vote for vote in cast if 1 < vote.n_groups <= 1.3 * most], modes[1:3])


def cast_votes(members: Sequence[Any], X: Any, counts: Array, seed: int) -> list[Vote]:
    """The user's own clusterers, each fitted once on a copy. One with no seed of its own gets this fit's."""
    votes = []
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
        votes.append(Vote(f"{name} {namesakes + 1}" if namesakes else name, "given", renumbered(np.asarray(labels, np.intp))))
    if not any(vote.n_groups for vote in votes):
        raise MoimError("no member put any row in a group; give at least one clusterer that does, or members=None.")
    return [vote for vote in votes if vote.n_groups]
