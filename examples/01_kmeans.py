"""k-means finds round, separate groups."""

import matplotlib.pyplot as plt
from common import scatter
from sklearn.datasets import make_blobs

import moim

X, truth = make_blobs(100, centers=5, random_state=135)
kmeans = moim.KMeans(n_clusters=5, random_state=0).fit(X)
print(f"inertia {kmeans.inertia_:.1f}")

figure, axes = plt.subplots(figsize=(4.6, 3.4))
scatter(axes, X, kmeans.labels_, "k-means, k = 5")
axes.scatter(*kmeans.cluster_centers_.T, c="black", marker="+", s=90)
figure.savefig("01_kmeans.png")
