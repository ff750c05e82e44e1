"""The best mixture of each shape at each number of groups, and the best of all by BIC."""

from collections.abc import Iterable, Sequence

import numpy as np

from moim.cluster.columns import Columns, Measured
from moim.cluster.kmeans import kmeans
from moim.cluster.mixture import Ellipses, LatentClasses, LeaningClasses, Mixture, Shape, SharedFactors, as_shares
from moim.core.types import Array
from moim.reduce.pca import PCA

MOST_GROUPS = 12
# The search ends when this many more groups have not paid for themselves.
PATIENCE = 2
# Every start gets this many steps, and only the best goes on.
TRIAL_STEPS = 4
# Small samples leave more to chance and cost less, so k-means is run until it has seen this many rows.
START_ROWS, MOST_STARTS = 2000, 6
# Ellipses in more columns than this have too many terms to be worth their time.
WIDEST_ELLIPSE = 20
# Fewer answers and categories than this cannot tell a leaning from a group.
FEWEST_LEANING = 4
# The bends that are tried on a number, the middle one being as good as none, and the standard score at which they end.
BENDS = np.linspace(-1, 1, 21) + 1e-6
FAR = 6
# Searches in all. After the first, a skewed group is still split, and hides some of its skew.
BENDINGS = 3


def best_of(fits: Iterable[Mixture]) -> Mixture:
    return max(fits, key=lambda fit: fit.evidence)


class Mixtures:
    """Fits to the rows `fitted` of `columns`, which may repeat. They are found when first asked for."""

    def __init__(self, columns: Columns, fitted: Array, seed: int = 0, shapes: Sequence[type[Shape]] = ()) -> None:
        self.columns, self.fitted, self._seed, sample = columns, fitted, seed, columns.rows(fitted)
        measured = Measured.of(sample.numbers, columns.levels)
        numbers, answers = sample.numbers.shape[1], len(measured.answers)
        suited = {
            LatentClasses: True,
            SharedFactors: numbers > 0,
            Ellipses: 1 < numbers <= WIDEST_ELLIPSE and (answers < numbers or numbers < FEWEST_LEANING),
            LeaningClasses: len(columns.gaps) + answers >= max(FEWEST_LEANING, numbers - answers),
        }
        self.shapes = [shape(sample, measured) for shape in shapes or filter(suited.get, suited)]
        points = sample.matrix()
        pca = PCA(min(*points.shape, 2 * MOST_GROUPS), random_state=0)
        self._axes = np.ascontiguousarray(pca.fit_transform(points))
        self.fits = {1: [shape.fit(np.ones((1, len(points)), np.float32)) for shape in self.shapes]}

    def best(self) -> Mixture:
        """Of two groups or more. Whether they are better than one is for a verdict to say."""
        return best_of(fit for k, fits in self.fits.items() if k > 1 for fit in fits)

    def grow(self) -> None:
        """Add groups for as long as they pay, then take them away again, which mends starts that went astray."""
        self.at(k := 2)
        while k < min(MOST_GROUPS, len(self.columns), self.best().n_groups + PATIENCE):
            self.at(k := k + 1)
        for k in range(max(self.fits) - 1, max(self.best().n_groups - 2, 1), -1):
            above = best_of(self.fits[k + 1])
            fewer = above.shape.fit(_without_one(above.shares))
            self.fits[k] = [best_of([fit, fewer]) if fit.shape is fewer.shape else fit for fit in self.fits[k]]

    def at(self, k: int) -> list[Mixture]:
        """A fit of each shape."""
        if k not in self.fits:
            # With the leading axes made equally long, a trait that sways every column no longer hides the groups.
            leading = self._axes[:, :k]
            spaces = self._axes, leading / np.maximum(leading.std(axis=0), 1e-3 * leading.std() + 1e-30)
            tries = int(np.clip(START_ROWS // len(leading), 1, MOST_STARTS))
            found = (kmeans(space, k, n_init=tries, seed=self._seed + k, max_iter=10) for space in spaces)
            starts = [as_shares(each.labels) for each in found]
            if k - 1 in self.fits:
                starts.append(self._split(best_of(self.fits[k - 1]).shares))
            # There may be too few distinct rows for so many groups, and then some stay empty.
            starts = [np.pad(start, ((0, k - len(start)), (0, 0))) for start in starts]
            fits: list[Mixture] = []
            for shape in self.shapes:
                # The shapes are in order of cost, and the dearer start from the others' fits.
                tried = starts if len(fits) < 2 else starts[2:]
                trials = [shape.fit(start, TRIAL_STEPS) for start in [*tried, *(fit.shares for fit in fits)]]
                fits.append(shape.fit(best_of(trials).shares))
            self.fits[k] = fits
        return self.fits[k]

    def _split(self, shares: Array) -> Array:
        """With the longest group, by length and size, cut in two."""
        labels, cuts = shares.argmax(axis=0), []
        for group in np.unique(labels):
            centre = self._axes[labels == group].mean(axis=0)
            rows = self._axes[labels == group] - centre
            variances, axes = np.linalg.eigh(rows.T @ rows)
            cuts.append((variances[-1] / np.sqrt(len(rows)), group, (self._axes - centre) @ axes[:, -1] > 0))
        _, group, side = max(cuts, key=lambda cut: cut[0])
        return np.vstack([np.delete(shares, group, axis=0), shares[group] * side, shares[group] * ~side])


def _without_one(shares: Array) -> Array:
    """Without the group that the others replace at the least loss."""
    rest = (1 - np.eye(len(shares), dtype=np.float32)) @ shares
    group = np.log(rest).sum(axis=1).argmax()
    return np.delete(shares, group, axis=0) / rest[group]


def search(columns: Columns, fitted: Array, seed: int = 0) -> Mixtures:
    """The mixtures at every level worth a look, of numbers that are bent to suit them."""
    for _ in range(BENDINGS):
        mixtures = Mixtures(columns, fitted, seed)
        mixtures.grow()
        if (best := mixtures.best()).n_groups >= MOST_GROUPS - 1 or not (bent := _bent(columns, fitted, best.shares)):
            break
        columns = bent
    return mixtures


def _bent(columns: Columns, fitted: Array, shares: Array) -> Columns | None:
    """With each number bent so that the groups are as Gaussian as they can be; None if no bend pays for itself.

    A skewed group would be taken for two. The bend of a standard score z is (exp(bz) - 1) / b (Manly 1976).
    """
    measured = Measured.of(columns.numbers[fitted], columns.levels)
    numbers, sizes, n = columns.numbers.copy(), shares.sum(axis=1) + 1e-3, len(fitted)
    for j in np.flatnonzero(~measured.is_answer):
        scores = (numbers[:, j] - measured.centre[j]) / measured.scale[j]
        bent = np.expm1(np.outer(np.clip(scores[fitted], -FAR, FAR), BENDS)) / BENDS
        variances = shares @ np.square(bent) / sizes[:, None] - np.square(shares @ bent / sizes[:, None])
        # The scores average 0, and so does the log of the bend's slope.
        gains = -sizes @ np.log(np.maximum(variances, 0) + 1e-3) / 2
        if gains.max() - gains[np.abs(BENDS).argmin()] > np.log(n):
            bend = BENDS[gains.argmax()]
            numbers[:, j] = np.expm1(bend * np.clip(scores, -FAR, FAR)) / bend * measured.scale[j]
    return None if np.array_equal(numbers, columns.numbers) else Columns(numbers, columns.codes, columns.gaps)
