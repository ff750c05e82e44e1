"""t-SNE keeps neighbours together, which separates the digits. Usage: 07_tsne_mnist.py [MNIST.npz]"""

import matplotlib.pyplot as plt
from common import mnist_sample, scatter_digits
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import moim

X, digits = mnist_sample()
reduced = moim.PCA(n_components=50).fit_transform(X)  # drops noise and makes the neighbour search quicker
plane = moim.TSNE(random_state=0).fit_transform(reduced)

accuracy = {}
for name, points in {"PCA": reduced[:, :2], "t-SNE": plane}.items():
    accuracy[name] = cross_val_score(KNeighborsClassifier(), points, digits, cv=2).mean()
    print(f"{name}: a point's neighbours tell its digit {accuracy[name]:.0%} of the time")

figure, axes = plt.subplots(figsize=(5.4, 4.6))
scatter_digits(axes, plane, digits, "t-SNE")
figure.savefig("07_tsne_mnist.png")
