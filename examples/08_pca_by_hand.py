"""PCA is the eigenvectors of the covariance matrix. Usage: 08_pca_by_hand.py [MNIST.npz]"""

import matplotlib.pyplot as plt
import numpy as np
from common import mnist, show_digits
from sklearn.preprocessing import StandardScaler

import moim

pixels = mnist()[0][:15_000] / 255
scaler = StandardScaler()
X = scaler.fit_transform(pixels)  # a pixel that never changes stays 0

covariance = X.T @ X / (len(X) - 1)
variances, directions = np.linalg.eigh(covariance)  # smallest first
by_hand = X @ directions[:, [-1, -2]]

pca = moim.PCA(n_components=200)
scores = pca.fit_transform(X)
signs = np.sign((by_hand * scores[:, :2]).sum(axis=0))  # an eigenvector's sign is arbitrary
difference = np.abs(by_hand * signs - scores[:, :2]).max()
print(f"largest difference from moim.PCA: {difference:.0e}")

# Keeping the first k scores and going back gives the closest picture that k numbers can hold.
rebuilt = [scaler.inverse_transform(pca.inverse_transform(scores[:12] * (np.arange(200) < k))) for k in (2, 30, 200)]
figure, axes = plt.subplots(figsize=(8, 2.7))
show_digits(axes, np.vstack([*rebuilt, pixels[:12]]), 12, "Digits rebuilt by inverse_transform")
axes.set_yticks([14, 42, 70, 98], ["2 axes", "30 axes", "200 axes", "original"])
figure.savefig("08_pca_by_hand.png")
