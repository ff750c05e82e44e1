"""Rows as numbers and categories, for the methods that model each kind of value in its own way."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from moim.core.types import Array

FEW_VALUES = 12
"""A number with no more values than this is an ordered answer, such as a rating."""
# So is one of which this share of all pairs of rows have the same value.
_TIES = 0.04


@dataclass(frozen=True)
class Columns:
    """`numbers` has no blanks, and `codes` counts each category's values from 0. Two values lie `gaps` apart."""

    numbers: Array
    codes: Array
    gaps: Array
    guessed: Array | None = None  # the rows with so many filled blanks that no model should be fitted to them

    @classmethod
    def of(cls, X: Array, codes: Array | None = None, gaps: Array | None = None) -> Columns:
        """Columns of X with two values become categories, a one-hot run of them one; constant ones are dropped."""
        low, high = X.min(axis=0), X.max(axis=0)
        on = high == X
        is_flag = (on | (low == X)).all(axis=0)
        runs: list[list[int]] = []
        for j in np.flatnonzero(is_flag & (low < high)).tolist():
            if runs and runs[-1][-1] == j - 1 and not on[on[:, j]][:, runs[-1]].any():
                runs[-1].append(j)
            else:
                runs.append([j])
        found = [on[:, run] @ np.arange(1, len(run) + 1) for run in runs]
        apart = [np.linalg.norm((high - low)[run[:2]]) for run in runs]
        if codes is not None and gaps is not None:
            varied = np.ptp(codes, axis=0) > 0
            found, apart = [*found, *codes.T[varied]], [*apart, *gaps[varied]]
        dense = np.array([np.unique(column, return_inverse=True)[1] for column in found], np.int32)
        return cls(X[:, ~is_flag].astype(np.float32), dense.reshape(len(found), len(X)).T, np.array(apart))

    def __len__(self) -> int:
        return len(self.numbers)

    def rows(self, chosen: Array | slice) -> Columns:
        return Columns(self.numbers[chosen], self.codes[chosen], self.gaps)

    @cached_property
    def levels(self) -> Array:
        """How many values each category has."""
        return self.codes.max(axis=0) + 1

    @cached_property
    def is_discrete(self) -> bool:
        """Whether at least half of the columns are categories or ordered answers."""
        answers = sum(len(np.unique(column)) <= FEW_VALUES for column in self.numbers.T)
        return bool(answers + len(self.gaps) >= self.numbers.shape[1] - answers)

    def matrix(self) -> Array:
        """Points that lie as far apart as the rows do."""
        hot = indicators(self.codes, self.levels) * np.repeat(self.gaps / np.sqrt(2), self.levels).astype(np.float32)
        return np.hstack([self.numbers, hot])


@dataclass(frozen=True)
class Measured:
    """How a mixture reads rows: numbers as standard scores, and those with few common values as ordered answers too.

    A value that many rows share stands for a stretch of the line. `grain` is the variance of such a stretch, which
    keeps a Gaussian from collapsing on it. `log_width` makes its density comparable with a chance.
    """

    levels: Array  # of each category
    centre: Array
    scale: Array
    answers: dict[int, Array]  # the scores that each ordered answer can have
    grain: Array
    log_width: Array

    @classmethod
    def of(cls, numbers: Array, levels: Array) -> Measured:
        numbers = numbers.astype(np.float64)
        centre, scale = numbers.mean(axis=0), numbers.std(axis=0)
        scale[scale == 0] = 1
        answers, (grain, log_width) = {}, np.zeros((2, len(scale)))
        for j, scores in enumerate(((numbers - centre) / scale).T):
            values, counts = np.unique(scores, return_counts=True)
            if len(values) > FEW_VALUES:
                if counts @ (counts - 1) < _TIES * len(scores) ** 2:
                    continue
                # Counts, and amounts that are often 0, are gathered into steps of even width.
                low, high = np.quantile(scores, [0.005, 0.995])
                borders = np.linspace(low, high, FEW_VALUES + 1)[1:-1]
                _, steps, counts = np.unique(np.searchsorted(borders, scores), return_inverse=True, return_counts=True)
                values = np.bincount(steps, scores) / counts
            widths = np.gradient(values) if len(values) > 1 else np.ones(1)
            answers[j], shares = values, counts / len(scores)
            grain[j], log_width[j] = shares @ np.square(widths) / 12, shares @ np.log(widths)
        return cls(levels, centre, scale, answers, grain, log_width)

    @property
    def is_answer(self) -> Array:
        return np.isin(np.arange(len(self.scale)), list(self.answers))

    def scores(self, numbers: Array) -> tuple[Array, Array]:
        """The standard scores, and the position of each ordered answer among its column's."""
        scores, positions = (numbers - self.centre) / self.scale, np.zeros(numbers.shape, np.int32)
        for j, values in self.answers.items():
            positions[:, j] = nearest(values, scores[:, j])
            scores[:, j] = values[positions[:, j]]
        return scores.astype(np.float32), positions


def nearest(ordered: Array, values: Array) -> Array:
    """The position of the nearest of `ordered` to each value."""
    return np.searchsorted((ordered[1:] + ordered[:-1]) / 2, values)


def indicators(codes: Array, levels: Array) -> Array:
    """A column of 0 and 1 for each value of each category."""
    hot = np.zeros((len(codes), levels.sum()), np.float32)
    np.put_along_axis(hot, codes + np.cumsum(levels) - levels, 1, axis=1)
    return hot
