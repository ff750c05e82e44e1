"""t-SNE's optimiser: preconditioned Nesterov descent, which needs a few hundred steps.

Each point's gradient is divided by the stiffness of its springs, so that one step would put it at rest among its
neighbours (the fixed-point step of Vladymyrov and Carreira-Perpiñán 2012). What is then left slow is the growth of the
whole map, so its scale takes a gradient step of its own. The exaggeration fades instead of stopping, which lets
clusters pass one another while they are still small.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from moim.core.jit import kernel
from moim.core.simd import gather_pairs, item, load, splat, total
from moim.core.threads import map_blocks, serial_blas
from moim.core.types import Array
from moim.reduce.tsne_repulsion import Repulsion

_BLOCK = 1024  # points to a task
_REBUILD_EVERY = 5  # steps between trees, at most: building costs a fifth of a step, and an old tree is slower
_CHECK_EVERY = 50  # steps between measurements of the divergence, when they are asked for
_MOST_EXAGGERATED = 300  # steps; a longer run spends the rest on the true objective
_MOMENTUM = 0.95  # higher untangles faster but leaves more to cool
_COOLING_STEPS = 10  # the last steps are short and damped, so that points come to rest
_LEAST_STIFFNESS = 0.05  # of a point's total affinity: bounds the step of a point that is far from its neighbours
_TOP_SPEED = 5.0  # map units a step
_JITTER = 1e-3  # map units: exaggeration can merge points to the last bit, and no force would part them again
_TAIL = np.repeat(np.array([1, 0], np.float32), 8)  # a window on this masks the lanes past a row's end


@dataclass(frozen=True)
class Schedule:
    """How to descend. `rate` scales the steps, and is stable up to about 1.25."""

    steps: int
    exaggeration: float = 12.0
    final_exaggeration: float = 1.0
    held: float = 0.2  # the shares of the run by which the exaggeration starts and ends fading
    faded: float = 0.6
    rate: float = 1.0
    growth_rate: float = 0.3  # for the scale; higher lowers the divergence a little and narrows the gaps
    angle: float = 0.5
    least_gradient: float = 0.0  # stop below this norm
    patience: int | None = None  # stop after this many steps without a lower divergence


@kernel
def _attract(points: Array, graph: tuple[Array, Array, Array], tail: Array, start: int, stop: int, out: Array) -> None:
    """For points `start` to `stop`, sum p w (dx, dy) and p w over their edges, eight at a time. Cost: the edges."""
    indptr, indices, affinities = graph
    for i in range(start, stop):
        x, y, end = item(points, 2 * i), item(points, 2 * i + 1), item(indptr, i + 1)
        pull_x = pull_y = stiffness = splat(0, 8)
        for edge in range(item(indptr, i), end, 8):
            xs, ys = gather_pairs(points, indices, edge)
            dx, dy = x - xs, y - ys
            p = load(affinities, edge, 8)
            if end - edge < 8:
                p *= load(tail, 8 - (end - edge), 8)
            force = p / (1 + dx * dx + dy * dy)
            stiffness += force
            pull_x += force * dx
            pull_y += force * dy
        out[0, i], out[1, i], out[2, i] = total(pull_x), total(pull_y), total(stiffness)


class Objective:
    """The Kullback-Leibler divergence of a map from the joint affinities. Positions are float32, shaped (2, n)."""

    def __init__(self, affinities: Any, angle: float) -> None:
        self._n = affinities.shape[0]
        indices, values = np.asarray(affinities.indices, np.int32), np.asarray(affinities.data, np.float32)
        self._graph = affinities.indptr.astype(np.int64), np.pad(indices, (0, 8)), np.pad(values, (0, 8))
        self._repulsion = Repulsion(self._n, angle)
        self._pairs = np.empty((self._n, 2), np.float32)
        self._pull = np.empty((3, self._n), np.float32)

    def _block(self, start: int, stop: int) -> None:
        _attract(self._pairs, self._graph, _TAIL, start, stop, self._pull)
        self._repulsion.compute(start, stop)

    def forces(self, positions: Array, *, rebuild: bool = True) -> tuple[Array, Array, Array, float]:
        """Pull, push, stiffness and the normalising sum. The gradient is 4 (pull - push / sum)."""
        self._pairs[:, 0], self._pairs[:, 1] = positions
        self._repulsion.update(positions, rebuild=rebuild)
        map_blocks(self._block, self._n, _BLOCK)
        push, normaliser = self._repulsion.collect()
        return self._pull[:2], push, self._pull[2], normaliser

    def divergence(self, positions: Array) -> float:
        """The objective's value."""
        normaliser = self.forces(positions)[-1]
        indptr, indices, values = self._graph
        points = self._pairs.view(np.complex64)[:, 0]

        def block(start: int, stop: int) -> float:
            edges = slice(indptr[start], indptr[stop])
            steps = np.repeat(points[start:stop], np.diff(indptr[start : stop + 1])) - points.take(indices[edges])
            p = values[edges]
            return float((p * np.log(p * (1 + steps.real**2 + steps.imag**2) + 1e-37)).sum())

        return sum(map_blocks(block, self._n, _BLOCK)) + float(np.log(normaliser))


def descend(
    affinities: Any, start: Array, schedule: Schedule, *, seed: int, report: Callable[[int, float], None] | None = None
) -> tuple[Array, int, Objective]:
    """Move two or more points from `start`, which has one or two columns.

    Returns the (2, n) positions, the steps taken and the objective. `report` is told the step and the divergence now
    and then.
    """
    n, dimensions = start.shape
    objective, rng = Objective(affinities, schedule.angle), np.random.default_rng(seed)
    positions, velocity = np.zeros((2, 2, n), np.float32)
    centred = start - start.mean(axis=0, dtype=np.float64)
    positions[:dimensions] = centred.T / min(centred.std() or 1, 1)
    slack = np.float32(_LEAST_STIFFNESS) * (affinities @ np.ones(n, np.float32))
    faded = min(schedule.faded * schedule.steps, _MOST_EXAGGERATED)
    fading = np.interp(np.arange(schedule.steps), [faded * schedule.held / schedule.faded, faded], [0, 1])
    exaggerations = schedule.exaggeration ** (1 - fading) * schedule.final_exaggeration**fading
    patience = schedule.steps if schedule.patience is None else schedule.patience
    best, best_step = np.inf, 0
    with serial_blas():
        for step, exaggeration in enumerate(exaggerations.tolist()):
            settling, rebuild = step >= faded, step % _REBUILD_EVERY == 0
            if rebuild and not settling:
                positions -= positions.mean(axis=1, keepdims=True)
                positions /= min(positions.std() or 1, 1)
                positions[:dimensions] += _JITTER * (rng.random((dimensions, n), np.float32) - 0.5)
            pull, move, stiffness, normaliser = objective.forces(positions, rebuild=rebuild)
            move *= 1 / (normaliser * exaggeration)
            move -= pull
            if settling:
                if 4 * np.linalg.norm(move) < schedule.least_gradient:
                    break
                positions *= 1 + schedule.growth_rate * float(np.vdot(positions, move))
            cooling = step >= schedule.steps - _COOLING_STEPS
            rate, momentum = (0.6 * schedule.rate, 0.6) if cooling else (schedule.rate, _MOMENTUM)
            move *= rate / (stiffness + slack)
            velocity *= momentum
            velocity += move
            np.clip(velocity, -_TOP_SPEED, _TOP_SPEED, out=velocity)
            positions += move
            positions += momentum * velocity
            if (step + 1) % _CHECK_EVERY == 0 and (report or (settling and faded + patience < schedule.steps)):
                divergence = objective.divergence(positions)
                if report:
                    report(step + 1, divergence)
                if divergence < best or not settling:
                    best, best_step = divergence if settling else np.inf, step
                elif step - best_step > patience:
                    break
    return positions, step + 1, objective
