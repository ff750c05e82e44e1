import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from moim.cluster.mixture import gaussian_mixture


def test_agrees_with_scikit_learn_where_rows_are_plenty():
    X = make_blobs(6000, centers=[[0, 0], [6, 0], [0, 6]], cluster_std=[1, 2, 1], random_state=0)[0] @ [
        [1, 0.4],
        [0, 1],
    ]
    labels, _ = gaussian_mixture(X, KMeans(3, random_state=0).fit_predict(X), np.ones(len(X)))
    assert adjusted_rand_score(labels, GaussianMixture(3, tol=1e-5, random_state=0).fit_predict(X)) > 0.98
