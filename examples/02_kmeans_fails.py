"""k-means draws straight borders, so it cuts across rings, moons and slanted groups. The consensus does not."""

import matplotlib.pyplot as plt
from common import scatter, three_shapes
from sklearn.metrics import adjusted_rand_score

import moim

figure, panels = plt.subplots(2, 3, figsize=(9, 5.6))
ari = {}
for column, (name, (X, truth)) in zip(panels.T, three_shapes().items(), strict=True):
    models = {
        "k-means": moim.KMeans(n_clusters=len(set(truth)), random_state=0),
        "consensus": moim.ConsensusClustering(),
    }
    for axes, (method, model) in zip(column, models.items(), strict=True):
        labels = model.fit_predict(X)
        ari[method, name] = adjusted_rand_score(truth, labels)
        scatter(axes, X, labels, f"{method}: {name}")
        print(f"{method} on {name}: ARI {ari[method, name]:.2f}")
figure.savefig("02_kmeans_fails.png")
