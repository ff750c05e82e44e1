"""What each rule of the consensus earns: every suite's mean score with that one rule taken out.

python benchmarks/rules.py [SUITE ...] [--data DIR] [--draws FIRST LAST] [--rules WORD ...] [--sets]

The costly steps of a fit are done once for each set and shared between its variants. The last line takes out nothing
and changes the seed, which shows how much of a difference means nothing. The verdict's rules are scored by how many
labelled sets, and how many structureless ones, get "none".
"""

import argparse
from collections import Counter, defaultdict
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import planted
import polars as pl
from families import SUITES, labelled_sets
from sklearn.metrics import adjusted_rand_score

from moim.cluster import mixture_check
from moim.consensus import election, evidence, fit, levels, models, reference, verdict, views
from moim.consensus.estimator import _Space
from moim.consensus.sample import SAMPLE_ROWS, draw_sample
from moim.consensus.verdict import Structure
from moim.core.rows import distinct_rows
from moim.features.table import TableEncoder

MOST_ROWS = 6000


def _without(**neutral):
    """The level's score with some of its factors made the same for every level."""
    score = levels.LevelEvidence.score
    return [(levels.LevelEvidence, "score", lambda level, policy: score(replace(level, **neutral), policy))]


def _unchanged(_, labels):
    return labels


RULES = {
    "learnt metric": [(views, "whitened", lambda X, _: X)],
    "mixtures": [(fit, "fitting_model", lambda *_, **__: None)],
    "mixtures: kurtosis test": [(mixture_check, "KURTOSIS_ERRORS", np.inf)],
    "mixtures: clumping test": [(mixture_check, "CLUMPING", np.inf)],
    "mixtures: surcharge": [(models, "SURCHARGE", 0)],
    "mixtures: last gain in shapes": [(models, "LAST_GAIN", -np.inf)],
    "vote weights": [(evidence, "_cost", lambda *_: 1.0)],
    "level: agreement": _without(agreement=1),
    "level: information": _without(information=1),
    "level: trusted votes": _without(trusted=1),
    "level: compactness": _without(compactness=1),
    "level: density gap": _without(gap=None),
    "level: rise in conductance": [(levels, "CUT_POWER", 0)],
    "election: quorum": [(election, "has_quorum", lambda ballots: ballots.H.sum(axis=1) > 0)],
    "election: islands": [(fit, "with_islands", _unchanged)],
    "election: tiny groups": [(fit, "without_tiny_groups", _unchanged)],
}

VERDICT_RULES = {
    "verdict: the references": [(verdict, "Structure", lambda found, _, chance: Structure(found, 0, chance))],
    "verdict: all references but one": [(verdict, "DRAWS", 1)],
    "verdict: margins": [(verdict, "GAIN_MARGIN", 0), (verdict, "CUT_MARGIN", 0)],
    "verdict: one peak a column": [(reference, "_unimodal", lambda ordered: ordered)],
    "verdict: spreading ties": [(verdict, "dithered", lambda sample, _: sample)],
    "verdict: two camps": [(verdict, "LeaningClasses", type(None))],
    "verdict: a category's values": [(verdict, "_by_category", lambda *_: verdict.UNJUDGED)],
}

# The costly steps, and what the result of each depends on within one set and seed.
SHARED = [
    (fit, "build_views", lambda *_: views.whitened),
    (fit, "default_ensemble", lambda seen, *_: id(seen)),
    (fit.Ensemble, "ask", lambda ensemble, ks: (id(ensemble), tuple(ks))),
    (fit, "weigh", lambda _, votes: (tuple(map(id, votes)), evidence._cost)),
    (fit, "measure_levels", lambda seen, *_: (id(seen), evidence._cost, seen.is_shape and levels.CUT_POWER)),
    (fit, "elect", lambda seen, *given: (id(seen), given[-1], evidence._cost, election.has_quorum)),
    (models, "search", lambda *_: 0),
    (verdict, "_edges", lambda points: points.tobytes()),
    (verdict, "_joined_communities", lambda edges, *_: id(edges)),
    (verdict, "_gain_by_chance", lambda _, best, __, draw: (type(best.shape), draw, reference._unimodal)),
]


def remembered(function, key):
    found = {}

    def call(*args, **options):
        if (asked := key(*args, **options)) not in found:
            found[asked] = function(*args, **options)
        return found[asked]

    return call


@contextmanager
def patched(patches):
    with ExitStack() as stack:
        for owner, name, value in patches:
            stack.enter_context(patch.object(owner, name, value))
        yield


class Drawn(Exception):
    """Ends a fit with the arguments of its verdict, which can only replace the groups with tiers."""


def _stop(*arguments):
    raise Drawn(*arguments)


def variants(data, rules, verdict_rules, seed):
    """The labels without each rule, and whether the verdict is "none" without each of its own."""
    encoder = TableEncoder.fit(data) if isinstance(data, pl.DataFrame) else None
    X = encoder.transform(data) if encoder else _Space(data).of(data)
    distinct = distinct_rows(X, seed)
    rows, counts = distinct.first, draw_sample(distinct.counts, SAMPLE_ROWS)[1]
    columns, drawn, none = encoder and encoder.columns(data[rows]), {}, {}
    with patched([(owner, name, remembered(getattr(owner, name), key)) for owner, name, key in SHARED]):
        for rule, patches in rules.items():
            try:
                with patched([*patches, (fit, "judge", _stop)]):
                    fit.fit_consensus(X[rows], counts=counts, columns=columns, seed=seed)
            except Drawn as stopped:
                drawn[rule] = stopped.args
        for rule, patches in verdict_rules.items():
            with patched(patches):
                none[rule] = int(verdict.judge(*drawn["nothing"]).margin <= 1)
    return {rule: labels[distinct.inverse] for rule, (_, _, labels, *_) in drawn.items()}, none


def main(options):
    rules, verdict_rules = (
        {"nothing": []} | {rule: every[rule] for rule in every if any(word in rule for word in options.rules)}
        for every in (RULES, VERDICT_RULES)
    )
    scores, nones, seeds = defaultdict(lambda: defaultdict(list)), defaultdict(Counter), {}
    for suite in options.suites:
        for labelled in labelled_sets(suite, options.data, range(options.draws[0], options.draws[1] + 1)):
            kept = np.random.default_rng(0).permutation(len(labelled.y))[: None if suite == "shapes" else MOST_ROWS]
            labelled = replace(labelled, data=labelled.data[np.sort(kept)], y=labelled.y[np.sort(kept)])
            found, none = variants(labelled.data, rules, verdict_rules, 0)
            order = np.random.default_rng(1).permutation(len(kept))
            other = variants(labelled.data[order], {"nothing": []}, {}, 1)[0]["nothing"]
            found["another seed and row order"] = other = other[np.argsort(order)]
            seeds[labelled.name] = adjusted_rand_score(found["nothing"], other)
            nones["labelled"].update(none)
            score = remembered(labelled.score, lambda labels: labels.tobytes())
            for rule, labels in found.items():
                scores[rule][suite].append(score(labels))
            if options.sets:
                whole = score(found["nothing"])
                moved = {rule: round(by, 2) for rule in found if abs(by := score(found[rule]) - whole) > 0.02}
                moved |= {rule: "none" if none[rule] else "found" for rule in none if none[rule] != none["nothing"]}
                groups = f"{found['nothing'].max() + 1} groups{' (none)' * none['nothing']}"
                print(f"{labelled.name}: {groups}, {whole:.2f} {moved or ''}", flush=True)
    print(f"\n| Taken out | {' | '.join(options.suites)} |\n|---|{'--:|' * len(options.suites)}")
    for rule, by_suite in scores.items():
        print(f"| {rule} | " + " | ".join(f"{np.mean(by_suite[suite]):.3f}" for suite in options.suites) + " |")
    low = {name: round(value, 2) for name, value in seeds.items() if value < 0.75}
    mean = np.mean(list(seeds.values()))
    print(f"\nTwo seeds agree at a mean ARI of {mean:.3f} on {len(seeds)} sets; under 0.75: {low}", flush=True)

    if len(verdict_rules) > 1:
        sizes = Counter(labelled=len(seeds))
        for draw in (planted.structureless_tables, planted.structureless_arrays):
            for _, data in draw(np.random.default_rng(options.draws[0])):
                nones[kind := draw.__name__.replace("_", " ")].update(
                    variants(data, {"nothing": []}, verdict_rules, 0)[1]
                )
                sizes[kind] += 1
        print(f"\n| Taken out | {' | '.join(f'{size} {kind}' for kind, size in sizes.items())} |\n|---|--:|--:|--:|")
        for rule in verdict_rules:
            print(f"| {rule} | {' | '.join(str(nones[kind][rule]) for kind in sizes)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--draws", type=int, nargs=2, default=(100, 101))
    parser.add_argument("--rules", nargs="*", default=[""], help="only the rules whose names hold one of these words")
    parser.add_argument("--sets", action="store_true", help="a line for each set too")
    main(parser.parse_args())
