"""Quality on labelled data, choosing k and told k, beside the best peer on each set.

python benchmarks/quality.py [numeric shapes text trust planted awkward tables public clouds drawn]
                             [--data DIR] [--seed N] [--draws FIRST LAST] [--no-peers]
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import planted
import polars as pl
from families import SUITES, labelled_sets
from scipy.optimize import linear_sum_assignment
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score, roc_auc_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import scale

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


def grouped(data, seed):
    """Labels and the verdict. A frame goes through `analyze`."""
    if isinstance(data, pl.DataFrame):
        result = moim.analyze(data, random_state=seed)
        return result.labels, result.verdict
    model = moim.ConsensusClustering(random_state=seed).fit(data)
    return model.labels_, model.verdict_


def by_bic(make, X):
    """The labels of the model with the best BIC, from 1 group up until two more have not helped."""
    best = None
    for k in range(1, 13):
        bic = (model := make(k).fit(X)).bic(X)
        if best is None or bic < best[0]:
            best = bic, k, model
        if k >= best[1] + 2:
            break
    return best[0], best[2].predict(X)


def mixture_peers(frame):
    """GaussianMixture on the numbers, and StepMix on every column. Skewed positive numbers are logged for both."""
    from stepmix import StepMix

    numbers = frame.select(pl.selectors.numeric()).fill_null(strategy="mean").to_numpy().astype(float)
    words = frame.select(~pl.selectors.numeric()).fill_null("")
    if numbers.size and max(len(np.unique(column)) for column in numbers.T) <= 12:
        numbers, words = numbers[:, :0], frame.cast(pl.String)
    parts, blocks, found = {}, [], {}
    if numbers.size:
        skewed = (numbers.min(axis=0) >= 0) & (np.mean(scale(numbers) ** 3, axis=0) > 1)
        blocks.append(scale(np.where(skewed, np.log1p(np.abs(numbers)), numbers)))
        parts["numbers"] = {"model": "gaussian_diag", "n_columns": numbers.shape[1]}
        fits = [
            by_bic(
                lambda k, shape=shape: GaussianMixture(k, covariance_type=shape, n_init=2, random_state=0), blocks[0]
            )
            for shape in ("full", "tied", "diag")
        ]
        found["GaussianMixture"] = min(fits, key=lambda fit: fit[0])[1]
    if words.width:
        blocks.append(words.select(pl.all().rank("dense") - 1).to_numpy())
        parts["words"] = {"model": "categorical", "n_columns": words.width}
        options = {"measurement": parts, "n_init": 2, "abs_tol": 1e-4, "random_state": 0, "progress_bar": 0}
        with warnings.catch_warnings(action="ignore"):
            found["StepMix"] = by_bic(lambda k: StepMix(k, **options), np.hstack(blocks))[1]
    return found


def families(name, options):
    """Choosing k: the mean of each family of a suite, beside the mixtures where its sets are tables."""
    lines = []
    for each in labelled_sets(name, options.data, range(options.draws[0], options.draws[1] + 1)):
        labels, verdict = grouped(each.data, options.seed)
        peers = mixture_peers(each.data) if isinstance(each.data, pl.DataFrame) and options.peers else {}
        line = {"family": each.name if name in ("tables", "public") else each.family, "moim": each.score(labels)}
        lines.append(line | {"none": float(verdict == "none")} | {peer: each.score(peers[peer]) for peer in peers})
    scores = pl.DataFrame(lines, infer_schema_length=None)
    with pl.Config(tbl_rows=-1, float_precision=3, tbl_formatting="MARKDOWN", tbl_hide_column_data_types=True):
        print(f"\n{name}: {each.measure.upper()} {scores['moim'].mean():.3f}")
        print(scores.group_by("family", maintain_order=True).mean(), flush=True)


def trust(seed):
    for draw in (planted.structureless_tables, planted.structureless_arrays):
        verdicts = {name: grouped(data, seed)[1] for name, data in draw(np.random.default_rng(seed))}
        wrong = {name: verdict for name, verdict in verdicts.items() if verdict != "none"}
        print(f'\n{draw.__name__}: {len(verdicts) - len(wrong)} of {len(verdicts)} get "none"; the others: {wrong}')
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
    parser.add_argument("suites", nargs="*", default=[*SUITES, "text", "trust"])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--draws", type=int, nargs=2, default=(200, 204), help="the seeds of generated sets")
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    options = parser.parse_args()
    for name in options.suites:
        if name == "trust":
            trust(options.seed)
        elif name in ("numeric", "shapes", "text"):
            suite(options.data, name, options.seed)
        else:
            families(name, options)
