"""Seeded data whose groups are known: business tables, shapes, clouds in many dimensions, and tables with no groups.

Every generator takes a NumPy generator, and gives the data and each row's group, where -1 is unscored noise.
"""

import numpy as np
import polars as pl

AGREEMENT = (
    ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"],
    ["전혀 그렇지 않다", "그렇지 않다", "보통이다", "그렇다", "매우 그렇다"],
    ["매우 불만족", "불만족", "보통", "만족", "매우 만족"],
    ["Never", "Rarely", "Sometimes", "Often", "Always"],
)


def _frame(*blocks):
    """Columns with names that say nothing, and that are not a numbered series."""
    columns = [column for block in blocks for column in np.asarray(block).T]
    return pl.DataFrame({f"q{chr(97 + j // 26)}{chr(97 + j % 26)}": column for j, column in enumerate(columns)})


def _segments(rng):
    """3 to 7 groups of uneven size in 400 to 2,000 rows."""
    k = int(rng.integers(3, 8))
    return k, rng.choice(k, rng.integers(400, 2001), p=0.3 / k + 0.7 * rng.dirichlet(np.full(k, 3.0)))


def _rotation(rng, d):
    return np.linalg.qr(rng.normal(size=(d, d)))[0]


def _words(rng, scores):
    return np.array(AGREEMENT[rng.integers(len(AGREEMENT))])[np.clip(np.rint(scores), -2, 2).astype(int) + 2]


def _categories(rng, k, y, count, concentration=0.5):
    columns = []
    for levels in rng.integers(2, 7, count):
        bounds = rng.dirichlet(np.full(levels, concentration), k).cumsum(axis=1)
        codes = (rng.random((len(y), 1)) > bounds[y, :-1]).sum(axis=1)
        columns.append(np.array(["red", "blue", "green", "grey", "pink", "teal"])[codes])
    return np.transpose(columns)


def ellipses(rng):
    (k, y), d = _segments(rng), rng.integers(3, 11)
    shapes = np.array([rng.uniform(0.3, 1.8, (d, 1)) * _rotation(rng, d) for _ in range(k)])
    X = rng.normal(0, 2.5, (k, d))[y] + np.einsum("ij,ijk->ik", rng.normal(size=(len(y), d)), shapes[y])
    return _frame(X * rng.uniform(1, 50, d)), y


def noise_columns(rng):
    (k, y), d, extra = _segments(rng), rng.integers(3, 7), rng.integers(15, 51)
    X = rng.normal(0, rng.uniform(2, 3.5), (k, d))[y] + rng.normal(size=(len(y), d))
    noise = np.where(rng.random(extra) < 0.7, rng.normal(size=(len(y), extra)), rng.random((len(y), extra)))
    return _frame(rng.permutation(np.hstack([X, noise]), axis=1)), y


def spending(rng):
    (k, y), d = _segments(rng), rng.integers(5, 9)
    wealth = rng.normal(0, rng.uniform(0, 0.3), (len(y), 1))
    logs = rng.uniform(5, 10, d) + rng.normal(0, 1.1, (k, d))[y] + rng.normal(0, rng.uniform(0.35, 0.6), (len(y), d))
    return _frame(np.exp(logs + wealth).round()), y


def likert(rng):
    """Each respondent also leans towards agreeing, or not, with everything."""
    (k, y), d = _segments(rng), rng.integers(8, 21)
    leaning = rng.normal(0.2, rng.uniform(0.3, 0.8), (len(y), 1))
    scores = rng.normal(0, rng.uniform(0.6, 1), (k, d))[y] + leaning + rng.normal(0, 0.8, (len(y), d))
    return _frame(_words(rng, scores)), y


def yes_no(rng):
    (k, y), d = _segments(rng), rng.integers(12, 26)
    return _frame(np.where(rng.random((len(y), d)) < rng.beta(0.7, 0.7, (k, d))[y], "yes", "no")), y


def mixed(rng):
    (k, y), d = _segments(rng), rng.integers(2, 6)
    numbers = rng.normal(0, 2, (k, d))[y] + rng.normal(size=(len(y), d))
    money = np.exp(8 + rng.normal(0, 0.7, (k, 1))[y] + rng.normal(0, 0.5, (len(y), 1))).round()
    return _frame(numbers, money, _categories(rng, k, y, rng.integers(3, 8)), _categories(rng, 1, 0 * y, 2, 5)), y


def heavy_tails(rng):
    (k, y), d = _segments(rng), rng.integers(4, 13)
    spread = np.sqrt(4 / rng.chisquare(4, (len(y), 1)))
    return _frame(rng.normal(0, 2.5, (k, d))[y] + spread * rng.normal(size=(len(y), d))), y


def visit_counts(rng):
    (k, y), d = _segments(rng), rng.integers(6, 15)
    return _frame(rng.poisson(rng.lognormal(1, 1, (k, d))[y] * rng.gamma(10, 0.1, (len(y), 1)))), y


def with_blanks(rng):
    frame, y = (mixed, likert)[rng.integers(2)](rng)
    return frame.select(pl.when(pl.Series(rng.random(len(y)) > 0.08)).then(name) for name in frame.columns), y


def related_noise(rng):
    """The columns that say nothing of the groups go with one another."""
    (k, y), d, extra = _segments(rng), rng.integers(3, 7), rng.integers(6, 16)
    noise = rng.normal(size=(len(y), 2)) @ rng.normal(size=(2, extra)) + rng.normal(size=(len(y), extra))
    return _frame(rng.normal(0, 3, (k, d))[y] + rng.normal(size=(len(y), d)), noise), y


TABLES = (ellipses, noise_columns, spending, likert, yes_no, mixed)
AWKWARD_TABLES = (heavy_tails, visit_counts, with_blanks, related_noise)  # none of the mixtures is true of these


def _stacked(rng, parts, noise=0.0):
    X, y = np.vstack(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    scattered = rng.uniform(X.min(axis=0), X.max(axis=0), (int(noise * len(X)), X.shape[1]))
    return np.vstack([X, scattered]) @ _rotation(rng, X.shape[1]), np.append(y, np.full(len(scattered), -1))


def _centres(rng, radii, d=2):
    """Each ball touches an earlier one, and overlaps none."""
    centres = [np.zeros(d)]
    while (i := len(centres)) < len(radii):
        j = rng.integers(i)
        centre = centres[j] + _rotation(rng, d)[0] * rng.choice([-1, 1]) * (radii[i] + radii[j]) * rng.uniform(1, 1.4)
        if (np.linalg.norm(centres - centre, axis=1) >= radii[:i] + radii[i]).all():
            centres.append(centre)
    return centres


def _arc(rng, n, radius, width, turn=2 * np.pi):
    angle = rng.uniform(0, turn, n)
    return np.c_[np.cos(angle), np.sin(angle)] * rng.normal(radius, width, (n, 1))


def uneven_blobs(rng):
    spreads, d = rng.lognormal(0, 0.6, rng.integers(3, 10)), rng.integers(2, 4)
    centres = _centres(rng, 2.4 * spreads, d)
    return _stacked(rng, [rng.normal(c, s, (rng.integers(40, 400), d)) for c, s in zip(centres, spreads, strict=True)])


def streaks(rng):
    """Long Gaussians, which may cross."""
    k = rng.integers(2, 7)
    parts = [rng.normal(0, [rng.uniform(1, 3), 0.3], (rng.integers(100, 400), 2)) @ _rotation(rng, 2) for _ in range(k)]
    return _stacked(rng, [part + c for part, c in zip(parts, _centres(rng, np.full(k, 2.0)), strict=True)])


def rings(rng):
    width = rng.uniform(0.05, 0.15)
    parts = [_arc(rng, rng.integers(200, 600), radius, width) for radius in range(rng.integers(2), rng.integers(3, 5))]
    return _stacked(rng, parts, rng.choice([0, 0.05]))


def moons(rng):
    width, parts = rng.uniform(0.04, 0.09), []
    for i in range(rng.integers(2, 5)):
        arc = _arc(rng, rng.integers(90, 500), 1, width, np.pi)
        parts.append(arc * [1, (-1) ** i] + [1.3 * i, 0.3 * (i % 2)])
    return _stacked(rng, parts, rng.choice([0, 0.05]))


def waves(rng):
    height, parts = rng.uniform(0, 1.2), []
    for i in range(rng.integers(2, 6)):
        x = rng.uniform(0, 10, rng.integers(200, 600))
        parts.append(np.c_[x, height * np.sin(x) + 1.5 * i + rng.normal(0, rng.uniform(0.08, 0.2), len(x))])
    return _stacked(rng, parts)


def slabs(rng):
    """Evenly filled boxes of different density, with narrow gaps."""
    parts, left = [], 0.0
    for _ in range(rng.integers(2, 6)):
        size = rng.uniform(1, 3, 2)
        parts.append(rng.random((rng.integers(150, 600), 2)) * size + [left, rng.uniform(-1, 1)])
        left += size[0] + rng.uniform(0.3, 0.7)
    return _stacked(rng, parts)


def assorted(rng):
    """Blobs, rings, arcs and bars of different size and density, in scattered noise."""
    radii, parts = rng.uniform(1, 3, rng.integers(4, 9)), []
    for radius, centre in zip(radii, _centres(rng, 1.1 * radii), strict=True):
        n = rng.integers(100, 500)
        bar, blob = rng.uniform(-1, 1, (n, 2)) * [0.9, 0.25], rng.normal(0, 0.35, (n, 2))
        part = (blob, bar, _arc(rng, n, 0.85, 0.06), _arc(rng, n, 0.85, 0.08, 4))[rng.integers(4)]
        parts.append(radius * part @ _rotation(rng, 2) + centre)
    return _stacked(rng, parts, rng.uniform(0, 0.1))


def cores(rng):
    """Dense blobs at the edge of, or inside, a thin cloud."""
    parts = [rng.normal(0, 3, (rng.integers(100, 400), 2))]
    for centre in _centres(rng, np.full(rng.integers(1, 4), 2.5)):
        parts.append(rng.normal(centre + rng.normal(2, 1.5, 2), rng.uniform(0.3, 0.8), (rng.integers(80, 300), 2)))
    return _stacked(rng, parts)


def handfuls(rng):
    """Few rows, in ellipses that nearly touch."""
    radii = rng.uniform(0.7, 1.5, rng.integers(3, 7))
    parts = [rng.normal(0, [r, r * rng.uniform(0.4, 1)], (rng.integers(15, 70), 2)) @ _rotation(rng, 2) for r in radii]
    return _stacked(rng, [part + c for part, c in zip(parts, _centres(rng, 2 * radii), strict=True)])


def spirals(rng):
    """Arms that thin out as they go."""
    k, parts = rng.integers(2, 5), []
    for arm in range(k):
        t = rng.uniform(1.5, 7, rng.integers(150, 500))
        angle = t + 2 * np.pi * arm / k
        parts.append(
            np.c_[t * np.cos(angle), t * np.sin(angle)] + rng.normal(0, rng.uniform(0.2, 0.5) / k, (len(t), 2))
        )
    return _stacked(rng, parts)


def faces(rng):
    """Blobs and an arc within a thinner ring."""
    eyes = [rng.normal([x, 0.3], rng.uniform(0.05, 0.12), (rng.integers(60, 250), 2)) for x in (-0.35, 0.35)]
    mouth = [_arc(rng, rng.integers(80, 250), 0.55, 0.04, 2) @ [[-0.84, -0.54], [0.54, -0.84]]] * rng.integers(2)
    return _stacked(rng, [*eyes, *mouth, _arc(rng, rng.integers(120, 500), 1, rng.uniform(0.02, 0.07))])


def crowds(rng):
    """Many round blobs of one size that overlap."""
    centres = _centres(rng, np.full(rng.integers(4, 25), rng.uniform(1.6, 2.2)))
    return _stacked(rng, [rng.normal(centre, 1, (rng.integers(50, 150), 2)) for centre in centres])


SHAPES = (uneven_blobs, streaks, rings, moons, waves, slabs, assorted, cores, handfuls, spirals, faces, crowds)


def curved_clouds(rng):
    """Bent sheets in many dimensions, as pictures of one thing are."""
    k, d, parts = rng.integers(4, 21), rng.integers(15, 60), []
    for _ in range(k):
        inner = rng.normal(size=(rng.integers(60, 250), rng.integers(2, 6)))
        sheet = np.sin(inner @ rng.normal(0, 0.6, (inner.shape[1], d)) + rng.uniform(0, 7, d))
        parts.append(sheet + rng.normal(0, 0.6, (len(inner), d)))
    return _stacked(rng, parts)


def lopsided_clouds(rng):
    """Skewed groups near one another, and one far from all."""
    k, d = rng.integers(5, 13), rng.integers(8, 30)
    parts = [
        rng.gamma(2, 0.7, (rng.integers(50, 400), d)) @ _rotation(rng, d) * rng.uniform(0.7, 1.3) for _ in range(k)
    ]
    offsets = rng.normal(size=(k, d)) * np.append(8, np.full(k - 1, 0.6))[:, None]
    return _stacked(rng, [part + offset for part, offset in zip(parts, offsets, strict=True)])


CLOUDS = (curved_clouds, lopsided_clouds)


def structureless_tables(rng):
    """Twenty named tables of whole numbers, counts and answer words, none of which has groups."""
    for widths in ((2, 4), (5, 9), (9, 15), (15, 25)):
        n, d = rng.integers(200, 2001), rng.integers(*widths)
        trait, noise = rng.normal(size=(n, 1)), rng.normal(size=(n, d))
        one_factor = trait * rng.uniform(0.5, 1, d) + rng.normal(0.3, 0.4, d) + 0.7 * noise
        yield f"whole numbers {n}x{d}", _frame(rng.integers(1, rng.choice([6, 11, 11, 101]), (n, d)))
        rates = rng.lognormal(0.7, 0.8, d) * np.exp(rng.choice([0, 0.5]) * trait)
        yield f"counts {n}x{d}", _frame(rng.poisson(rates))
        yield f"one-factor answers {n}x{d}", _frame(_words(rng, one_factor))
        yield f"random answers {n}x{d}", _frame(_words(rng, 1.2 * noise))
        ticks = np.where(one_factor > 0.5, "yes", "no")
        yield f"categories {n}x{d}", _frame(ticks if rng.integers(2) else _categories(rng, 1, np.zeros(n, int), d, 3))


def structureless_arrays(rng):
    for n, d in ((200, 2), (3000, 2), (1000, 3), (300, 5), (3000, 10), (1000, 20), (500, 60), (3000, 60)):
        yield f"uniform {n}x{d}", rng.random((n, d))
        yield f"Gaussian {n}x{d}", rng.normal(size=(n, d))
        yield f"correlated {n}x{d}", rng.normal(size=(n, d)) @ rng.normal(size=(d, d))
        yield f"log-normal {n}x{d}", rng.lognormal(size=(n, d))
        yield f"mixed exponential {n}x{d}", rng.exponential(size=(n, d)) @ rng.normal(size=(d, d))
