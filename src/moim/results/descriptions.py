"""What only the features can say: each drafted group's name, keywords or traits and examples, and the PCA view."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import chain, zip_longest

import numpy as np
import polars as pl

from moim.codebook.by_cues import CueRecogniser
from moim.codebook.coder import Coder
from moim.codebook.recogniser import Recognition
from moim.codebook.topics import Grouping
from moim.core.types import Array, State
from moim.describe.facts import CategoryTrait, Description, NumberTrait
from moim.describe.names import N_KEYWORDS
from moim.describe.profiles import profile_table
from moim.describe.topics import N_BORDERLINE, N_TYPICAL, describe_topics
from moim.features.encoding import Features
from moim.features.table import TableEncoder
from moim.reduce.pca import PCA

# A table's typical rows are sought among this many of a group's.
_CANDIDATES = 2_000
_PCA_ROWS = 5_000


def describe(
    coder: Coder, features: Features, found: Recognition, *, labels: Array, k: int, taken: Collection[str] = ()
) -> list[Description]:
    """Of groups 0 to k - 1, given each input row's. Rows labelled -1 serve as contrast."""
    first, confidence = features.first, found.mentions.per_row(len(labels), "confidence", missing=0)
    if features.encoded is not None:
        named = isinstance(coder.recogniser, CueRecogniser) and not taken  # new themes are still to be named
        return [
            replace(each, typical=first[list(each.typical)].tolist(), borderline=first[list(each.borderline)].tolist())
            for each in describe_topics(features.encoded, labels[first], confidence[first], k, taken=taken, named=named)
        ]
    rest = (labels < 0) & ~found.empty
    profiles = profile(coder, features.frame, np.where(rest, k, labels), k + int(rest.any()))[:k]
    scale = 2 if getattr(coder.encoder, "image_side", None) else 1  # pictures take less room than rows of figures
    descriptions = []
    for group, each in enumerate(profiles):
        rows = np.flatnonzero(labels == group)
        if found.nearest is not None:  # rows by the same anchor are much alike
            rows = rows[np.unique(found.nearest[rows], return_index=True)[1]]
        typical, borderline = _examples(features, confidence, rows[:_CANDIDATES], scale)
        name = f"{each.name} +" if each.name in taken else each.name
        descriptions.append(replace(each, name=name, typical=typical, borderline=borderline))
    return descriptions


def profile(coder: Coder, frame: pl.DataFrame, labels: Array, k: int) -> list[Description]:
    """The names and traits of a table's groups."""
    return profile_table(frame.select(coder.roles.features), labels, k, coder.language, coder.roles.chosen)


def _examples(features: Features, confidence: Array, rows: Array, scale: int) -> tuple[list[int], list[int]]:
    """The rows nearest the group's mean, and those of least confidence."""
    if not len(rows):
        return [], []
    points = features.matrix[features.inverse[rows]].astype(float)
    distance = np.linalg.norm(points - points.mean(axis=0), axis=1)
    typical = rows[np.argsort(distance / (0.5 + confidence[rows]), kind="stable")[: N_TYPICAL * scale]]
    doubtful = rows[np.lexsort((-distance, confidence[rows].round(2)))]
    return typical.tolist(), doubtful[~np.isin(doubtful, typical)][: N_BORDERLINE * scale].tolist()


def combined(parts: Sequence[Description], sizes: Array) -> Description:
    """Of a group that was merged from these parts, so that an edit never has to read the rows again."""
    order = [i for i in np.argsort(-sizes, kind="stable") if sizes[i]]
    if len(order) == 1:
        return parts[order[0]]
    weights: Counter[str] = Counter()
    for i in order:
        weights.update({word: weight * sizes[i] for word, weight in parts[i].keywords})
    heaviest = weights.most_common(N_KEYWORDS)

    def in_turn(examples: list[Sequence[int]]) -> list[int]:
        return [row for row in chain(*zip_longest(*examples)) if row is not None][: max(map(len, examples))]

    return Description(
        parts[order[0]].name,
        keywords=[(word, round(float(weight / heaviest[0][1]), 3)) for word, weight in heaviest],
        typical=in_turn([parts[i].typical for i in order]),
        borderline=in_turn([parts[i].borderline for i in order]),
    )


@dataclass(frozen=True)
class Plane:
    """The rows on the first two principal axes."""

    points: Array | None  # None where rows of several runs were put together
    variance: Sequence[float] = ()  # the share of it on each leading axis
    loadings: Mapping[str, Sequence[float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Describer:
    """Describes a level when it is first asked for, since a caller may want nothing but labels."""

    coder: Coder
    features: Features
    found: Recognition
    draft: Mapping[str, Grouping]
    n_themes: int = 0
    _levels: dict[str, list[Description]] = field(default_factory=dict, init=False, repr=False)

    def at(self, level: str) -> Sequence[Description]:
        """The draft's groups, then the new themes."""
        if level not in self._levels:
            grouping = self.draft[level]
            main = self.found.mentions.at(grouping, level).per_row(self.features.frame.height)
            theme = self.found.mentions.theme_of(len(main))
            main, k = np.where(theme >= 0, len(grouping) + theme, main), len(grouping) + self.n_themes
            self._levels[level] = describe(self.coder, self.features, self.found, labels=main, k=k)
        return self._levels[level]

    @cached_property
    def plane(self) -> Plane:
        matrix, encoder = self.features.matrix, self.coder.encoder
        variance: Sequence[float]
        scores, variance, loadings = matrix[:, :0], (), getattr(encoder, "loadings", {})
        if isinstance(encoder, TableEncoder) and loadings:
            axes = np.array(list(loadings.values()), np.float32)
            scores, variance = matrix[:, :2] if encoder.axes is not None else matrix @ axes, encoder.variance
        elif len(sample := matrix[:: len(matrix) // _PCA_ROWS + 1]) > 2:
            pca = PCA(min(10, *sample.shape)).fit(sample)
            scores, variance = pca.transform(matrix)[:, :2], np.nan_to_num(pca.explained_variance_ratio_).tolist()
        points = np.zeros((len(matrix), 2), np.float32)
        points[:, : scores.shape[1]] = scores
        return Plane(self.features.spread(points, 0), variance, loadings)


@dataclass(frozen=True)
class Described:
    """All that a `Describer` had to say, read back from a folder."""

    levels: Mapping[str, Sequence[Description]]
    plane: Plane

    def at(self, level: str) -> Sequence[Description]:
        return self.levels[level]

    def state(self) -> State:
        return asdict(self)

    @classmethod
    def from_state(cls, state: State) -> Described:
        def description(fields: State) -> Description:
            traits = [(CategoryTrait if "value" in trait else NumberTrait)(**trait) for trait in fields["traits"]]
            return replace(Description(**fields), traits=traits)

        levels = {level: list(map(description, groups)) for level, groups in state["levels"].items()}
        return cls(levels, Plane(**state["plane"]))
