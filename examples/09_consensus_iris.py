"""Three algorithms vote on which flowers belong together."""

import matplotlib.pyplot as plt
from common import scatter
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score

import moim

X, species = load_iris(return_X_y=True)
members = {
    "k-means": moim.KMeans(n_clusters=3, random_state=0),
    "spectral": moim.SpectralClustering(n_clusters=3, affinity="nearest_neighbors", n_neighbors=10, random_state=0),
    "Ward": moim.AgglomerativeClustering(n_clusters=3),
}
labels = {name: member.fit_predict(X) for name, member in members.items()}
ballots = list(labels.values())
votes = moim.co_association(ballots)  # for each pair of flowers, how many members put them together
labels["votes counted"] = moim.combine(ballots, n_clusters=3)

# The first trap: NumPy adds booleans as a logical OR, which leaves "any member agrees" in place of the count.
on_matrix = moim.SpectralClustering(n_clusters=3, affinity="precomputed", random_state=0)
labels["any member agrees"] = on_matrix.fit_predict(votes > 0)

# The second: from a poor start, k-means stops at a worse optimum than its default call finds.
unlucky = moim.KMeans(n_clusters=3, init=X[:3], n_init=1).fit(X)
labels["k-means, one start"] = unlucky.labels_
print(f"inertia {members['k-means'].inertia_:.3f}; from one poor start {unlucky.inertia_:.3f}")

scores = {name: (adjusted_rand_score(species, y), moim.silhouette_score(X, y)) for name, y in labels.items()}
for name, (ari, silhouette) in scores.items():
    print(f"{name:20} ARI {ari:.4f}  silhouette {silhouette:.4f}")

figure, panels = plt.subplots(1, 3, figsize=(9, 3.1))
order = votes.dot(labels["votes counted"]).argsort(kind="stable")
for axes, title, matrix in zip(panels, ("Votes counted", "Any member agrees"), (votes, votes > 0), strict=False):
    axes.imshow(matrix[order][:, order], cmap="Blues")
    axes.set(title=title, xticks=[], yticks=[])
scatter(panels[2], moim.PCA(n_components=2).fit_transform(X), labels["votes counted"], "The consensus", size=14)
figure.savefig("09_consensus_iris.png")
