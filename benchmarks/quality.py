"""Quality on labelled data, choosing k and told k, beside the best peer on each set.

python benchmarks/quality.py [numeric shapes text trust] [--data DIR] [--seed N]
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from scipy.optimize import linear_sum_assignment
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score, roc_auc_score
from sklearn.metrics.cluster import contingency_matrix

import moim


def labelled(path, seed):
    """The true labels, and a function from a number of groups (or None) to moim's labels."""
    if path.suffix == ".npz":
        with np.load(path) as arrays:
            X, y = arrays["X"], arrays["y"]
        return y, lambda k: moim.ConsensusClustering(k, random_state=seed).fit_predict(X)
    frame = pl.read_parquet(path)
    y = np.unique(frame["label"].to_numpy(), return_inverse=True)[1]
    return y, lambda k: moim.analyze(frame.select("text"), text="text", n_groups=k, random_state=seed).labels


def suite(data, name, seed):
    measure = "ari" if name == "shapes" else "ami"
    peers = pl.read_csv(data / "peers.csv").filter(suite=name)
    print(f"\n{name}: {measure.upper()} (* where a peer is ahead)")
    print(f"{'set':26}{'true k':>6}" + "".join(f"{mode:>11}{'k':>4}{'ARI':>7}  {'best peer':28}" for mode in MODES))
    totals = []
    for path in sorted((data / name).iterdir()):
        y, fit = labelled(path, seed)
        scored, true_k = y >= 0, len(set(y[y >= 0]))
        line, row = f"{path.stem:26}{true_k:6}", []
        for k in (None, true_k):
            labels = fit(k)
            ari = adjusted_rand_score(y[scored], labels[scored])
            score = ari if measure == "ari" else adjusted_mutual_info_score(y[scored], labels[scored])
            peer = peers.filter(set=path.stem, told_k=k is not None).sort(measure).row(-1, named=True)
            lost = "*" if peer[measure] > score + 5e-4 else " "
            line += f"{score:10.3f}{lost}{labels.max() + 1:4}{ari:7.3f}  {peer[measure]:.3f} {peer['peer']:22}"
            row += [score, ari]
        totals.append(row)
        print(line.rstrip(), flush=True)
    line = f"{'mean':32}"
    for told, (score, ari) in enumerate(np.mean(totals, axis=0).reshape(2, 2)):
        means = peers.filter(told_k=bool(told)).group_by("peer").agg(pl.mean(measure)).sort(measure)
        line += f"{score:10.3f}{ari:12.3f}  {means[measure][-1]:.3f} {means['peer'][-1]:22}"
    print(line.rstrip())


def structureless(seed):
    rng = np.random.default_rng(seed)
    for n, d in ((200, 2), (3000, 2), (1000, 3), (300, 5), (3000, 10), (1000, 20), (500, 60), (3000, 60)):
        yield f"uniform {n}x{d}", rng.random((n, d))
        yield f"Gaussian {n}x{d}", rng.normal(size=(n, d))
        yield f"correlated {n}x{d}", rng.normal(size=(n, d)) @ rng.normal(size=(d, d))
        yield f"log-normal {n}x{d}", rng.lognormal(size=(n, d))
        yield f"mixed exponential {n}x{d}", rng.exponential(size=(n, d)) @ rng.normal(size=(d, d))


def trust(seed):
    verdicts = {name: moim.ConsensusClustering(random_state=seed).fit(X).verdict_ for name, X in structureless(seed)}
    wrong = {name: verdict for name, verdict in verdicts.items() if verdict != "none"}
    print(f'\nstructureless: {len(verdicts) - len(wrong)} of {len(verdicts)} get "none"; the others: {wrong}')
    X, y = load_digits(return_X_y=True)
    fits = [moim.ConsensusClustering(random_state=seed + i).fit(X) for i in range(4)]
    for fit in fits:
        table = contingency_matrix(fit.labels_, y)
        matched = np.full(len(table), -1)
        groups, digits = linear_sum_assignment(-table)
        matched[groups] = digits
        aucs = [roc_auc_score(digit[fit.labels_] == y, fit.confidence_) for digit in (table.argmax(axis=1), matched)]
        print(
            f"digits, seed {fit.random_state}: {fit.n_clusters_} groups, {fit.verdict_}; confidence AUC {aucs[0]:.3f} "
            f"(by each group's commonest digit), {aucs[1]:.3f} (one group a digit); "
            f"ARI to the first seed {adjusted_rand_score(fit.labels_, fits[0].labels_):.3f}"
        )


MODES = ("choosing k", "told k")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=["numeric", "shapes", "text", "trust"])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for name in options.suites:
        trust(options.seed) if name == "trust" else suite(options.data, name, options.seed)
