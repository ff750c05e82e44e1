"""Two principal axes keep little of handwritten digits. Usage: 06_pca_mnist.py [MNIST.npz]"""

import matplotlib.pyplot as plt
from common import mnist_sample, scatter_digits, show_digits

import moim

X, digits = mnist_sample()
pca = moim.PCA(n_components=2)
plane = pca.fit_transform(X)
print("variance explained: {:.1%} and {:.1%}".format(*pca.explained_variance_ratio_))

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 4), width_ratios=[3, 4])
show_digits(left, X[:36], 6, "Some of the rows")
scatter_digits(right, plane, digits, "PCA")
figure.savefig("06_pca_mnist.png")
