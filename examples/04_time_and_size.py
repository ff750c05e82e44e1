"""How time grows with the number of rows. Usage: 04_time_and_size.py [MOST_ROWS]"""

import sys
from timeit import repeat

import matplotlib.pyplot as plt
import sklearn.cluster
from common import COLOURS
from sklearn.datasets import make_circles

import moim

most = int(sys.argv[1]) if len(sys.argv) > 1 else 50_000  # where scikit-learn's DBSCAN needs about 2 GB
sizes = [n for n in (100, 300, 1000, 3000, 10_000, 20_000, 50_000) if n <= most]
circles = [make_circles(n, factor=0.5, noise=0.01, random_state=0)[0] for n in sizes]


def seconds(model, X):
    """The quicker of two fits; the first may include compiling."""
    return min(repeat(lambda: model.fit(X), number=1, repeat=2))


figure, panels = plt.subplots(1, 2, figsize=(9, 3.2), sharey=True)
times = {}
for axes, (name, options) in zip(panels, {"KMeans": {"n_clusters": 2}, "DBSCAN": {"eps": 0.2}}.items(), strict=True):
    for colour, (library, module) in zip(
        COLOURS, {"moim": moim, "scikit-learn": sklearn.cluster}.items(), strict=False
    ):
        times[library, name] = [seconds(getattr(module, name)(**options), X) for X in circles]
        axes.loglog(sizes, times[library, name], "o-", color=colour, label=library)
        print(f"{library} {name}, {sizes[-1]:,} rows: {times[library, name][-1]:.4f} s")
    axes.set(title=name, xlabel="rows")
panels[0].set_ylabel("seconds")
panels[0].legend(frameon=False)
figure.savefig("04_time_and_size.png")
