"""ConsensusClustering beside merely fitting three of scikit-learn's clusterers, and its growth with the rows.

python benchmarks/consensus.py [speed growth]
"""

import sys

from harness import compare, fashion

import moim


def three_members(X):
    from sklearn import cluster

    members = [
        cluster.KMeans(10, random_state=0),
        cluster.SpectralClustering(10, affinity="nearest_neighbors", random_state=0),
        cluster.AgglomerativeClustering(10),
    ]
    return [member.fit_predict(X) for member in members][-1]


def consensus(X):
    return moim.ConsensusClustering().fit_predict(X)


def groups(labels, _):
    return f"{labels.max() + 1} groups"


if __name__ == "__main__":
    from sklearn.datasets import make_blobs

    chosen = sys.argv[1:] or ["speed", "growth"]
    if "speed" in chosen:
        X = moim.PCA(50).fit_transform(fashion()[:20_000])
        compare("Fashion 20,000 x 50", X, {"moim": consensus, "scikit-learn's three": three_members}, quality=groups)
    if "growth" in chosen:
        for n in (100_000, 1_000_000):
            X = make_blobs(n, 32, centers=20, cluster_std=4, random_state=0)[0]
            compare(f"blobs {n:,} x 32", X, {"moim": consensus}, quality=groups)
