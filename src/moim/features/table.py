"""A table of numbers and categories to the matrix that is clustered."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from sklearn.impute import KNNImputer

from moim.cluster.columns import Columns, nearest
from moim.cluster.relevance import noise_columns, sample_rows
from moim.core.rows import distinct_rows
from moim.core.threads import map_blocks, serial_blas
from moim.core.types import Array, State
from moim.features.table_layout import TAIL, Layout
from moim.features.table_moments import Moments, block_rows
from moim.reduce.pca import PCA, largest_eigen, signed_axes

COMPONENTS = 50  # a wider matrix is reduced to this many principal axes

# The distance between two values of a category, in standard deviations of a number. One that says nothing about the
# other columns gets the least: any more and it would cut every group into a copy per value.
_LEAST_GAP, _MOST_GAP = 0.01, 2.0
# A polynomial in the association. Steeper lets a category that goes with size, as sex does, split groups.
_GAP_CURVE = (4.0, 0.6, 0.0)
# Where most columns are categories, weak ties between them may be all the structure there is.
_GAP_AMONG_CATEGORIES = 3.0
_SKIPPING_GAP = 4.0  # between the rows that left most answers blank and the others
_NOISE_COLUMNS = 8  # that the far values of all noise share; more tell more new groups apart, and slow every search
_MODELLED_NUMBERS = 100  # more numbers than this reach the mixtures as principal axes
_FILLED_NUMBERS = 200  # with more numbers than this, a missing one is the mean and not a prediction
_DONOR_PAIRS = 10_000_000  # blanks times the rows that may lend them a value; more find closer rows, and cost time
_GUESSED = 0.2  # a row with more blanks than this shapes no mixture, if this share of the rows remains
_FILL_RIDGE = 0.1  # larger pulls predictions towards the mean
_AXES_CELLS = 1 << 25  # a layout too wide for a covariance matrix gets its axes from about this many scores
# Scores and axes are rounded to these steps, after which their product is exact whatever BLAS does with a batch.
_SCORE_GRID, _AXIS_GRID = 2.0**16, 2.0**20


@dataclass(frozen=True)
class TableEncoder:
    """Rows become `(scores - mean) * weight`, times `axes` if there are any. `fill` predicts a missing number.

    `filled` is the share of the fitted rows that had each number; a model saved by 0.1.0 lacks it.
    The numbers `noise` have no weight, but the last few columns hold how far a row is past their range, if it is.
    `steps`, `variance` and `loadings` describe the fit and are not saved.
    """

    layout: Layout
    mean: Array
    weight: Array
    fill: Array | None
    axes: Array | None
    image_side: int | None
    filled: Array | None = None
    noise: tuple[int, ...] = ()
    steps: dict[str, tuple[str, ...]] = field(default_factory=dict)
    variance: tuple[float, ...] = ()
    loadings: dict[str, tuple[float, ...]] = field(default_factory=dict)

    @classmethod
    def fit(cls, frame: pl.DataFrame, moments: Moments | None = None, chosen: Collection[str] = ()) -> TableEncoder:
        """Numeric columns are numbers and all others categories. The result does not depend on the rows' order.

        If `frame` is a sample, pass the sum of `Moments.of(Layout.of(frame), part)` over all parts of the data.
        """
        layout = Layout.of(frame, chosen)
        moments = moments or Moments.of(layout, frame)
        with serial_blas():
            covariance = moments.covariance
            image_side = _image_side(layout, covariance)
            noise = [] if image_side else _noise(layout, frame)
            weight = _weights(layout, moments, covariance, noise)
            rank = int(np.count_nonzero(weight))
            fill = _fill(covariance, len(layout.numbers))
            if covariance is None:
                variance, axes = _axes_of_rows(cls(layout, moments.mean, weight, fill, None, None), frame)
            else:
                variance, axes = _axes(covariance * np.outer(weight, weight), rank)
        names = [
            *layout.numbers,
            *(f"{name}: {level}" for name, levels in layout.categories.items() for level in levels),
            *["(blank)"] * bool(layout.questions),
        ]
        return cls(
            layout,
            moments.mean,
            weight,
            fill,
            axes.astype(np.float32) if noise or layout.width > COMPONENTS else None,
            image_side,
            1 - moments.missing[: len(layout.numbers)] / moments.count,
            tuple(j for j, name in enumerate(layout.numbers) if name in noise),
            _steps(layout, moments, frame, rank > COMPONENTS) | dict.fromkeys(noise, ("noise",)),
            tuple(variance.tolist()),
            dict(zip(names, map(tuple, axes[:, :2].tolist()), strict=True)),
        )

    def transform(self, frame: pl.DataFrame) -> Array:
        """A float32 matrix in which no bit of a row depends on the other rows."""
        cells = self.layout.cells(frame)
        if self.axes is not None:
            axes = np.rint(self.axes * self.weight[:, None] * _AXIS_GRID)
            origin = np.rint(self.mean * _SCORE_GRID) @ axes
        width = max(1, len(self.mean)) if self.axes is None else len(origin)
        matrix = np.zeros((frame.height, width + min(len(self.noise), _NOISE_COLUMNS)), np.float32)

        def block(start: int, stop: int) -> None:
            scores = self.layout.scores(cells, start, stop)
            self._fill_in(scores[: len(self.layout.numbers)])
            if self.noise:
                noise = scores[list(self.noise)]
                for j, excess in enumerate(2 * (noise - np.clip(noise, -TAIL, TAIL))):
                    matrix[start:stop, width + j % _NOISE_COLUMNS] += excess
            if self.axes is None:
                scores -= self.mean[:, None]
                matrix[start:stop, : len(scores)] = np.multiply(scores, self.weight[:, None], out=scores).T
            else:
                np.rint(np.multiply(scores, _SCORE_GRID, out=scores), out=scores)
                matrix[start:stop, :width] = (scores.T @ axes - origin) / (_SCORE_GRID * _AXIS_GRID)

        map_blocks(block, frame.height, block_rows(len(self.mean)))
        return matrix

    def columns(self, frame: pl.DataFrame) -> Columns | None:
        """The rows of a small frame with each column that counts kept apart, or None if the numbers are too many."""
        layout, count = self.layout, len(self.layout.numbers)
        kept = np.flatnonzero(self.weight[:count])
        if len(kept) > _MODELLED_NUMBERS:
            return None
        cells = layout.cells(frame)
        scores = replace(layout, categories={}).scores(cells[:count], 0, frame.height)
        blank = np.isnan(scores[kept].T)
        self._fill_in(scores[:count])
        codes = np.array([*cells[count:], *scores[count:]], np.int32).reshape(-1, frame.height)
        spans = list(layout.spans.values())[count:]
        gaps = np.array([self.weight[span].max(initial=0) * math.sqrt(2) for span in spans] + [_SKIPPING_GAP])
        gaps = gaps[: len(codes)]
        numbers, codes, gaps = scores[kept].T * self.weight[kept], codes[gaps > 0].T, gaps[gaps > 0]
        if not blank.any():
            return Columns.of(numbers, codes, gaps)
        numbers = _from_donors(numbers, blank, Columns.of(numbers[:, :0], codes, gaps).matrix())
        guessed = (blank.sum(axis=1) > _GUESSED * (len(kept) + len(gaps))) & ~scores[count:].any(axis=0)
        return replace(Columns.of(numbers, codes, gaps), guessed=guessed if guessed.mean() < 1 - _GUESSED else None)

    def _fill_in(self, numbers: Array) -> None:
        """Gauss-Seidel sweeps towards each missing number's expected value, given the rest of its row."""
        rows = np.flatnonzero(np.isnan(numbers.sum(axis=0)))
        mean = self.mean[: len(numbers)]
        centred = np.ascontiguousarray(numbers[:, rows].T) - mean
        gaps = np.isnan(centred)
        centred[gaps] = 0
        if self.fill is not None:
            holes = [(j, np.flatnonzero(gaps[:, j])) for j in np.flatnonzero(gaps.any(axis=0))]
            for j, at in holes * 3:
                centred[at, j] = (centred[at] * self.fill[j]).sum(axis=1)
        numbers[:, rows] = (centred + mean).T

    def empty(self, frame: pl.DataFrame) -> Array:
        """The rows that have no feature at all."""
        empty = np.ones(frame.height, bool)
        for name in (*self.layout.numbers, *self.layout.categories):
            if empty.any():
                empty &= frame[name].is_null().to_numpy()
        return empty

    def state(self) -> State:
        layout = vars(self.layout) | {"numbers": list(self.layout.numbers)}
        del layout["step"]
        layout["categories"] = [{"name": name, "levels": levels} for name, levels in self.layout.categories.items()]
        layout["scales"] = [{"name": name, "ranks": list(s.items())} for name, s in self.layout.scales.items()]
        layout["questions"] = list(self.layout.questions)
        saved = ("mean", "weight", "fill", "axes", "image_side", "filled")
        return layout | {name: getattr(self, name) for name in saved} | {"noise": list(self.noise)}

    @classmethod
    def from_state(cls, state: State) -> TableEncoder:
        numbers = tuple(map(str, state["numbers"]))
        scaling = [state[name].reshape(len(numbers)) for name in ("origin", "knee", "center", "scale")]
        categories = {str(column["name"]): list(map(str, column["levels"])) for column in state["categories"]}
        layout = Layout(numbers, *scaling, np.zeros(len(numbers)), categories, bool(state["shared_unit"]))  # type: ignore[call-arg]
        scales = {str(c["name"]): {str(word): int(rank) for word, rank in c["ranks"]} for c in state.get("scales", ())}
        layout = replace(layout, scales=scales, questions=tuple(map(int, state.get("questions", ()))))
        noise = tuple(map(int, state.get("noise", ())))
        if not (scales.keys() <= set(numbers) and {*layout.questions, *noise} <= set(range(len(numbers)))):
            raise ValueError("a scale, a question or a column of noise is not among the numbers")
        mean, weight = state["mean"].reshape(layout.width), state["weight"].reshape(layout.width)
        fill = None if state["fill"] is None else state["fill"].reshape(len(numbers), len(numbers))
        axes = None if state["axes"] is None else state["axes"].reshape(layout.width, state["axes"].shape[1])
        if not (layout.scale > 0).all() or state["image_side"] not in (None, math.sqrt(len(numbers))):
            raise ValueError("a scale or the image size is out of range")
        filled = None if state.get("filled") is None else state["filled"].reshape(len(numbers))
        return cls(layout, mean, weight, fill, axes, state["image_side"], filled, noise)


def _from_donors(numbers: Array, blank: Array, others: Array) -> Array:
    """Each blank takes the value of the most similar row, since predictions would pile up and pass for a group.

    Rows that are mostly blank resemble no other, and take the value that is nearest to their prediction.
    """
    for j in np.flatnonzero(blank.any(axis=0) & ~blank.all(axis=0)):
        values = np.unique(numbers[~blank[:, j], j])
        numbers[:, j] = values[nearest(values, numbers[:, j])]
    blank = blank & ~blank.all(axis=0)
    blank &= blank.sum(axis=1, keepdims=True) <= max(blank.shape[1] / 2, 1)
    points = np.hstack([np.where(blank, np.nan, numbers), others], dtype=np.float32)
    # A row with many blanks resembles any other, so only the fullest lend.
    fullest = np.flatnonzero(blank.sum(axis=1) <= np.quantile(blank.sum(axis=1), _GUESSED))
    donors = points[fullest[: max(100, _DONOR_PAIRS // max(int(blank.sum()), len(blank)))]]
    filled = KNNImputer(n_neighbors=1, keep_empty_features=True).fit(donors).transform(points)[:, : blank.shape[1]]
    return np.where(blank, filled, numbers)


def _noise(layout: Layout, frame: pl.DataFrame) -> list[str]:
    cells, count = layout.cells(frame), len(layout.numbers)
    rows = sample_rows(cells)
    sample = [column[rows] for column in cells]
    numbers = replace(layout, categories={}, questions=()).scores(sample[:count], 0, len(rows)).T

    def whole(j: int) -> Array:
        values = cells[j] - layout.origin[j]
        return np.arcsinh(values / layout.knee[j]) if layout.knee[j] else values

    is_noise = noise_columns(numbers, np.array(sample[count:]).reshape(-1, len(rows)).T, whole)
    return [name for name, found in zip(layout.spans, is_noise, strict=True) if found]


def _weights(layout: Layout, moments: Moments, covariance: Array | None, noise: list[str]) -> Array:
    """Numbers get unit variance, and noise none. A category, or a coarse number among finer ones, earns its weight."""
    count, spans = len(layout.numbers), list(layout.spans.values())
    weight, counted = np.ones(layout.width), np.array([name not in noise for name in layout.spans])
    if layout.questions:
        weight[-1] = _SKIPPING_GAP
    if not layout.shared_unit:  # mends the layout's estimate; far rows add more variance than this, by design
        weight[:count] = 1 / np.sqrt(np.clip(moments.variance[:count], 0.8, 1.1))
    weight[:count] *= counted[:count]
    coarse = np.flatnonzero(layout.step * counted[:count])
    coarse = coarse if len(coarse) < counted[:count].sum() / 2 else coarse[:0]
    if not layout.categories and not len(coarse):
        return weight
    unknown = np.full(len(spans), 0.25)
    association = unknown if covariance is None else _association(covariance, spans, moments.count)
    mostly = (counted[count:].sum() / counted.sum()) ** 3
    gap = np.polyval(_GAP_CURVE, association) + _GAP_AMONG_CATEGORIES * mostly * np.sqrt(association)
    gap = np.clip(gap, _LEAST_GAP if counted[:count].any() else 1.0, _MOST_GAP) * counted
    weight[coarse] *= np.minimum(1, gap[coarse] / layout.step[coarse])
    for j in range(count, len(spans)):
        weight[spans[j]] = gap[j] / math.sqrt(2)
    return weight


def _association(covariance: Array, spans: list[slice], rows: int) -> Array:
    """The share of variance that each column has in common with its three closest, beyond chance.

    One formula gives R² between numbers, eta² between a number and a category, and Cramér's V² between categories.
    """
    whitened, ranks = covariance.copy(), np.zeros(len(spans))
    member = np.zeros((len(covariance), len(spans)))
    for j, span in enumerate(spans):
        values, vectors = np.linalg.eigh(covariance[span, span])
        kept = values > 1e-9
        whitener = vectors * kept / np.sqrt(np.maximum(values, 1e-9))
        whitened[:, span] = whitened[:, span] @ whitener
        whitened[span] = whitener.T @ whitened[span]
        ranks[j], member[span, j] = kept.sum(), 1
    shared = member.T @ whitened**2 @ member - np.outer(ranks, ranks) / max(rows - 1, 1)
    shared = np.clip(shared / np.maximum(np.minimum.outer(ranks, ranks), 1), 0, 1)
    np.fill_diagonal(shared, 0)
    return np.sort(shared)[:, -3:].sum(axis=1) / np.clip(len(spans) - 1, 1, 3)


def _fill(covariance: Array | None, count: int) -> Array | None:
    """Row j is the ridge regression of number j on the others."""
    if covariance is None or not 1 < count <= _FILLED_NUMBERS:
        return None
    precision = np.linalg.inv(covariance[:count, :count] + _FILL_RIDGE * np.eye(count))
    return np.eye(count) - precision / np.diag(precision)[:, None]


def _axes(covariance: Array, rank: int) -> tuple[Array, Array]:
    """The leading principal axes' shares of the variance, and the axes as columns."""
    if not len(covariance):
        return np.zeros(0), np.zeros((0, 0))
    variances, axes = largest_eigen(covariance, min(COMPONENTS, rank))
    return variances / (np.trace(covariance) or 1), signed_axes(axes, np.float64).T


def _axes_of_rows(plain: TableEncoder, frame: pl.DataFrame) -> tuple[Array, Array]:
    """`_axes` from a sample of the rows, for a table too wide for a covariance matrix."""
    matrix = plain.transform(frame)
    sample = matrix[distinct_rows(matrix).first[: max(500, _AXES_CELLS // matrix.shape[1])]]
    if len(sample) < 2:
        return np.zeros(1), np.zeros((matrix.shape[1], 1))
    pca = PCA(min(COMPONENTS, len(sample) - 1), random_state=0).fit(sample)
    return pca.explained_variance_ratio_, pca.components_.T


def _image_side(layout: Layout, covariance: Array | None) -> int | None:
    """The side of the square pictures that the rows are, if each number goes with the one a line below it."""
    side = math.isqrt(len(layout.numbers))
    if not layout.shared_unit or side < 8 or side * side != len(layout.numbers):
        return None
    if covariance is None:
        return side
    pixels = covariance[: side * side, : side * side]
    below, far = np.trace(pixels, side), np.trace(pixels, side // 2)
    return side if below > 0.3 * np.trace(pixels) and below > far else None


def _steps(layout: Layout, moments: Moments, frame: pl.DataFrame, reduced: bool) -> dict[str, tuple[str, ...]]:
    steps = {}
    for j, name in enumerate(layout.numbers):
        done = {
            "ordered": name in layout.scales,
            "filled": moments.missing[j],
            "log": layout.knee[j],
            "shared_unit": layout.shared_unit,
        }
        steps[name] = [step for step, applies in (done | {"z_score": not layout.shared_unit}).items() if applies]
    for name, levels in layout.categories.items():
        steps[name] = ["one_hot"] + ["rare_pooled"] * (frame[name].drop_nulls().n_unique() > len(levels))
    return {name: (*done, *["pca"] * reduced) for name, done in steps.items()}
