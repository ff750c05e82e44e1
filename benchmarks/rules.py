"""What each rule of the consensus earns: every suite's mean score with that one rule taken out.

python benchmarks/rules.py [SUITE ...] [--data DIR] [--draws FIRST LAST] [--rules WORD ...] [--sets]

The costly steps of a fit are done once for each set and shared between its variants. The last line takes out nothing
and changes the seed, which shows how much of a difference means nothing.
"""

import argparse
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
from families import SUITES, labelled_sets
from sklearn.metrics import adjusted_rand_score

from moim.cluster import mixture_check
from moim.consensus import evidence, fit, levels, models, verdict
from moim.consensus.estimator import _Space
from moim.consensus.sample import draw_sample
from moim.core.rows import distinct_rows
from moim.features.table import TableEncoder

MOST_ROWS = 6000


def _without(**neutral):
    """The level's score with some of its factors made the same for every level."""
    score = levels.Level.score
    return [(levels.Level, "score", lambda level, policy: score(replace(level, **neutral), policy))]


def _unchanged(_, labels):
    return labels


RULES = {
    "mixtures": [(fit, "fitting_model", lambda *_, **__: None)],
    "mixtures: kurtosis test": [(mixture_check, "KURTOSIS_ERRORS", np.inf)],
    "mixtures: clumping test": [(mixture_check, "CLUMPING", np.inf)],
    "mixtures: surcharge": [(models, "SURCHARGE", 0)],
    "mixtures: last gain in shapes": [(models, "LAST_GAIN", -np.inf)],
    "level: agreement": _without(agreement=1, trusted=1),
    "level: information": _without(information=1),
    "level: compactness": _without(compactness=1),
    "level: density gap": _without(gap=None),
    "election: islands": [(fit, "with_islands", _unchanged)],
    "election: tiny groups": [(fit, "without_tiny_groups", _unchanged)],
    "weights: spread": [(evidence, "SPREAD_POWER", 0)],
}


def remembered(function, key):
    found = {}

    def call(*args, **options):
        if (asked := key(*args, **options)) not in found:
            found[asked] = function(*args, **options)
        return found[asked]

    return call


def variants(data, rules, seed):
    """The labels under each rule's patches, before the verdict, which can only replace them with tiers."""
    encoder = TableEncoder.fit(data) if isinstance(data, pl.DataFrame) else None
    X = encoder.transform(data) if encoder else _Space(data).of(data)
    distinct = distinct_rows(X, seed)
    rows, counts = distinct.first, draw_sample(distinct.counts)[1]
    columns = encoder and encoder.columns(data[rows])
    shared = [
        (fit, "build_views", lambda *_: 0),
        (fit, "default_ensemble", lambda *_: 0),
        (fit.Ensemble, "ask", lambda _, ks: tuple(ks)),
        (fit, "weigh", lambda _, votes: (tuple(map(id, votes)), evidence.SPREAD_POWER)),
        (fit, "measure_levels", lambda *_: evidence.SPREAD_POWER),
        (fit, "elect", lambda *given: (given[-1], evidence.SPREAD_POWER)),
        (models, "search", lambda *_: 0),
    ]

    class Drawn(Exception):
        pass

    def stop(_, labels, *__):
        raise Drawn(labels)

    with ExitStack() as stack:
        for owner, name, key in shared:
            stack.enter_context(patch.object(owner, name, remembered(getattr(owner, name), key)))
        for name in ("judge_graph", "judge_mixture"):
            stack.enter_context(patch.object(fit, name, lambda *_: verdict.Structure(9, 0, 1)))
        stack.enter_context(patch.object(models.MixtureModel, "draws", lambda _, k, __: [fit.Vote("", counts * 0)]))
        stack.enter_context(patch.object(fit, "nest", stop))
        for rule, patches in rules.items():
            with ExitStack() as inner:
                for owner, name, value in patches:
                    inner.enter_context(patch.object(owner, name, value))
                try:
                    fit.fit_consensus(X[rows], counts=counts, columns=columns, seed=seed)
                except Drawn as drawn:
                    yield rule, drawn.args[0][distinct.inverse]


def main(options):
    rules = {"nothing": []} | {rule: RULES[rule] for rule in RULES if any(word in rule for word in options.rules)}
    scores, seeds = defaultdict(lambda: defaultdict(list)), {}
    for suite in options.suites:
        for labelled in labelled_sets(suite, options.data, range(options.draws[0], options.draws[1] + 1)):
            kept = np.sort(np.random.default_rng(0).permutation(len(labelled.y))[:MOST_ROWS])
            labelled = replace(labelled, data=labelled.data[kept], y=labelled.y[kept])
            found = dict(variants(labelled.data, rules, 0)) | dict(variants(labelled.data, {"another seed": []}, 1))
            seeds[labelled.name] = adjusted_rand_score(found["nothing"], found["another seed"])
            score = remembered(labelled.score, lambda labels: labels.tobytes())
            for rule, labels in found.items():
                scores[rule][suite].append(score(labels))
            if options.sets:
                whole = score(found["nothing"])
                moved = {rule: round(by, 2) for rule in found if abs(by := score(found[rule]) - whole) > 0.02}
                print(f"{labelled.name}: {found['nothing'].max() + 1} groups, {whole:.2f} {moved or ''}", flush=True)
    print(f"\n| Taken out | {' | '.join(options.suites)} |\n|---|{'--:|' * len(options.suites)}")
    for rule, by_suite in scores.items():
        print(f"| {rule} | " + " | ".join(f"{np.mean(by_suite[suite]):.3f}" for suite in options.suites) + " |")
    low = {name: round(value, 2) for name, value in seeds.items() if value < 0.75}
    mean = np.mean(list(seeds.values()))
    print(f"\nTwo seeds agree at a mean ARI of {mean:.3f} on {len(seeds)} sets; under 0.75: {low}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--draws", type=int, nargs=2, default=(100, 102))
    parser.add_argument("--rules", nargs="*", default=[""], help="only the rules whose names hold one of these words")
    parser.add_argument("--sets", action="store_true", help="a line for each set too")
    main(parser.parse_args())
