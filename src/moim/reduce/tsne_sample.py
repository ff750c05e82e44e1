"""A head start for a very large t-SNE map. Most of a descent only untangles the groups, and a sample can do that."""

from dataclasses import replace
from typing import Any

import numpy as np

from moim.core.types import Array
from moim.reduce.tsne_descent import Schedule, descend

# Above this many rows a head start ends about as low as the whole descent; on fewer it ends 1% or 2% higher.
_LARGE_ROWS = 250_000
# Sampled rows keep this many of their edges, which makes them about one in eight. Past this share little is saved.
_SAMPLE_EDGES, _MOST_SHARE = 18, 0.25
# The edges left are made more even by this power, or a row would hang by its strongest alone.
_EVENING = 0.2
# The exaggeration at which all rows take over. With less, the sample breaks into clumps that they cannot undo.
_HANDOVER = 2.5
_SPREADING_ROUNDS = 3  # enough to reach rows with no sampled neighbour
_STEPS = 120


def _share(affinities: Any) -> float:
    return float(_SAMPLE_EDGES * affinities.shape[0] / affinities.nnz)


def needs_head_start(affinities: Any) -> bool:
    return affinities.shape[0] > _LARGE_ROWS and _share(affinities) <= _MOST_SHARE


def head_start(affinities: Any, start: Array, schedule: Schedule, *, seed: int) -> tuple[Array, Schedule]:
    """The map of a sample, spread along the edges to every row, and what is left of the schedule."""
    rows = np.flatnonzero(np.random.default_rng(seed).random(len(start)) < _share(affinities))
    rows = rows[np.diff(affinities[rows][:, rows].indptr) > 0]
    among, handover = affinities[rows][:, rows].power(_EVENING), min(_HANDOVER, schedule.exaggeration)
    positions = descend(among / among.sum(), start[rows], replace(schedule, final_exaggeration=handover), seed=seed)[0]

    means = np.zeros((len(start), 3), np.float32)  # the last column says whether a row has been reached
    means[rows, :2], means[rows, 2] = positions.T, 1
    for _ in range(_SPREADING_ROUNDS):
        means = affinities @ means
        means /= np.maximum(means[:, 2:], np.finfo(np.float32).tiny)
    rest = replace(schedule, steps=_STEPS, exaggeration=handover, held=0.01, faded=0.2, growth_rate=1.0)
    return means[:, : start.shape[1]], rest
