"""DBSCAN follows density, so it finds any shape and leaves stray rows as noise."""

import matplotlib.pyplot as plt
import numpy as np
from common import scatter, three_shapes

import moim

figure, panels = plt.subplots(1, 3, figsize=(9, 2.9))
n_groups, noise = {}, {}
for axes, eps, (name, (X, _)) in zip(panels, (0.2, 0.4, 0.7), three_shapes().items(), strict=True):
    labels = moim.DBSCAN(eps=eps, min_samples=3).fit_predict(X)
    n_groups[name], noise[name] = labels.max() + 1, np.flatnonzero(labels == -1).tolist()
    scatter(axes, X, labels, f"{name}, eps = {eps}")
    print(f"{name}: {n_groups[name]} groups, noise rows {noise[name]}")
figure.savefig("03_dbscan.png")
