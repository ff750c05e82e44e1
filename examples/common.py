"""What several examples share: their data sets and their plots' look."""

import sys

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.patheffects import withStroke
from sklearn.datasets import fetch_openml, make_blobs, make_circles, make_moons

plt.rcParams.update({"font.size": 10, "axes.titlesize": 11, "axes.edgecolor": "0.8", "figure.dpi": 100})
plt.rcParams["figure.constrained_layout.use"] = True
COLOURS = np.array(
    ["#2f6fde", "#f87c1e", "#28a57d", "#c9115e", "#5b2e9e", "#6cc3f0", "#e6c229", "#106c52", "#f08cb8", "#8b4407"]
)


def three_shapes():
    """Name -> (points, true groups)."""
    blobs, groups = make_blobs(100, random_state=170)
    return {
        "circles": make_circles(100, factor=0.5, noise=0.01, random_state=0),
        "moons": make_moons(100, noise=0.01, random_state=0),
        "slanted blobs": (blobs @ [[0.6, -0.6], [-0.4, 0.8]], groups),
    }


def mnist():
    """70,000 rows of 784 pixels, and their digits: from the .npz (X, y) named on the command line, or OpenML."""
    if len(sys.argv) > 1:
        with np.load(sys.argv[1]) as arrays:
            return arrays["X"].reshape(-1, 784), arrays["y"].astype(int)
    pixels, digits = fetch_openml("mnist_784", version=1, return_X_y=True, as_frame=False)
    return pixels, digits.astype(int)


def mnist_sample():
    """10,000 of those rows, with pixels from 0 to 1."""
    pixels, digits = mnist()
    chosen = np.random.RandomState(30).permutation(len(pixels))[:10_000]
    return pixels[chosen] / 255, digits[chosen]


def scatter(axes, points, labels, title, size=22):
    """Points coloured by label; noise (-1) is a black cross."""
    noise = labels < 0
    axes.scatter(*points[~noise].T, c=COLOURS[labels[~noise] % len(COLOURS)], s=size, linewidths=0)
    axes.scatter(*points[noise].T, c="black", marker="x")
    axes.set(title=title, xticks=[], yticks=[])


def scatter_digits(axes, points, digits, title):
    """Points coloured by digit, with each digit written at its median."""
    scatter(axes, points, digits, title, size=3)
    halo = [withStroke(linewidth=4, foreground="white")]
    for digit in range(10):
        x, y = np.median(points[digits == digit], axis=0)
        axes.text(x, y, digit, size=15, weight="bold", ha="center", va="center", path_effects=halo)


def show_digits(axes, rows, across, title):
    """Rows of 784 pixels as a sheet of pictures."""
    sheet = rows.reshape(-1, across, 28, 28).transpose(0, 2, 1, 3).reshape(-1, across * 28)
    axes.imshow(sheet, cmap="gray_r", vmin=0, vmax=1)
    axes.set(title=title, xticks=[], yticks=[])
