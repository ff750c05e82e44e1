"""Learns the weights of tone that moim ships, from word lists and examples that a model wrote.

python training/tone/learn.py
"""

import json
import re
import tomllib
from collections import defaultdict
from pathlib import Path

import numpy as np

from moim.features.text import tone
from moim.features.text.encoder import TextEncoder
from moim.features.text.tone import Weights
from moim.features.text.tone_learning import changes
from moim.features.text.tone_terms import REQUEST, WISH, key_of, spellings, tone_terms
from moim.features.text.words import NOT, term_of

HERE, PACKAGE = Path(__file__).parent, Path(tone.__file__).parent
SIGNS = {"praise": 1, "complaint": -1}
STRENGTHS = {"": 2.0, "hints": 0.7, "pairs": 2.0, "idioms": 4.0}
# What is missing, fails to happen or is wished for is mostly a complaint.
GRAMMAR = {WISH: -1.2, REQUEST: -0.5} | dict.fromkeys([NOT, "not", "no", "never", "없다", "아니다"], -0.8)
# The variance of what the examples may change in a weight.
EXAMPLE_FREEDOM = 0.5
# Weights are rounded to this, which drops the many that are next to nothing.
STEP = 0.1


def listed_weights():
    """By name. An English word passes its weight on to those of its inflections that are not listed."""
    paths = [PACKAGE / "glossary_data/general.toml", PACKAGE / "glossary_data/tone.toml", HERE / "words.toml"]
    weights, inflected = {}, {}
    for lists in (lists for path in paths for lists in tomllib.loads(path.read_text("utf-8")).values()):
        for key, entries in lists.items():
            side, _, kind = key.partition("_")
            for entry in entries.split() if side in SIGNS else ():
                parts, weight = re.split("[-+]", entry), SIGNS[side] * STRENGTHS[kind]
                if len(parts) == 1 and entry.isascii():
                    weights.setdefault(entry, weight)
                    stem = entry.removesuffix("e")
                    inflected |= dict.fromkeys([entry + "s", stem + "ed", stem + "ing"] * (not kind), weight)
                else:
                    weights.setdefault("+".join(sorted(map(term_of, parts))), weight)
    return inflected | weights | GRAMMAR


def examples():
    """Texts, and 1 for praise, 0 for a complaint or 0.5 for neither."""
    targets = {"praise": 1, "complaint": 0, "neutral": 0.5}
    files = [tomllib.loads(path.read_text("utf-8")) for path in sorted(HERE.glob("examples.*.toml"))]
    lines = [(text, targets[key]) for file in files for key in file for text in re.split(r" \| |\n", file[key].strip())]
    return [text for text, _ in lines], np.array([target for _, target in lines])


def learn():
    """The weights by name, and the compounds."""
    listed = listed_weights()
    compounds = {name for name in listed if not name.isascii() and "+" not in name}
    weights = Weights.summed(np.array(list(map(key_of, listed))), np.array(list(listed.values())))

    texts, praise = examples()
    answers, batch = TextEncoder("other", ())._read(texts, None)
    terms, praise = tone_terms(batch.tokens, answers.texts, compounds), praise[answers.first]
    counts = np.where(praise == 0.5, 4.0, 1.0)
    weights += changes(terms, praise, counts=counts, prior=weights, freedom=EXAMPLE_FREEDOM, shared_by=1)

    halves = [half for name in listed for half in name.split("+")]
    names = {key_of(name): name for name in (*spellings(terms.clauses)[0], *halves)}
    by_name = {}
    for key, weight in zip(weights.keys.tolist(), weights.values.tolist(), strict=True):
        if rounded := round(weight / STEP):
            by_name["+".join(names[half] for half in divmod(key, 1 << 31) if half)] = rounded * STEP
    return by_name, compounds


def write(weights, compounds):
    lists = defaultdict(list)
    for name, weight in sorted(weights.items(), key=lambda pair: pair[::-1]):
        if len(name.split()) == 1:
            lists[f"{weight:.1f}"].append(name)
    stored = {"compounds": " ".join(sorted(compounds)), "weights": {w: " ".join(names) for w, names in lists.items()}}
    (PACKAGE / "tone_weights.json").write_text(json.dumps(stored, ensure_ascii=False, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    write(*learn())
