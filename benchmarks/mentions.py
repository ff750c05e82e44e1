"""How well topics agree with the labels of comments that may raise several, and how far they can be trusted.

python benchmarks/mentions.py [agreement codebook coded seeds brands shuffled tone planted] [--data DIR]

Agreement is Cohen's kappa by `score_mentions.py`, which lies beside the data folder.
"""

import argparse
import runpy
from pathlib import Path

import numpy as np
import polars as pl

import moim

BRANDS = {
    "handles": ["@Norvia", "@Kestrel_Air", "@tamblo", "@Quorra", "@BlueFinch", "@zentro"],
    "names": ["Norvia", "Kestrel Air", "Tamblo", "누리봄", "한빛마트", "Zentro"],
}


def fit(texts, seed=0):
    return moim.analyze(pl.DataFrame({"text": texts}), text="text", random_state=seed)


def marks(result, scoring, most=None):
    names = result.groups.filter(~pl.col("general")) if "general" in result.groups else result.groups
    names = names.sort("mentions", descending=True)["name"].to_list()[:most]
    return scoring["marks"](result.mentions, names, len(result.labels))


def agreement(name, table, scoring, data):
    peers = pl.read_csv(data / "mentions/peers.csv").filter(set=name, task="discover")
    return {"moim": scoring["discovered"](table, fit(table["text"]).mentions), "best peer": peers["kappa"].max()}


def codebook(name, table, scoring, data):
    """From the names and descriptions alone."""
    result = moim.analyze(table.select("text"), text="text", codebook=data / f"mentions/{name}.codes.csv")
    return {"moim": scoring["coded"](table, result.mentions)}


def coded(name, table, scoring, data, shown=200):
    """With the first comments coded too, and how far the reported quality is from the kappa on the others."""
    frame = table.select("text", codes=pl.when(pl.int_range(pl.len()) < shown).then("labels"))
    result = moim.analyze(frame, text="text", codebook=data / f"mentions/{name}.codes.csv", coded="codes")
    names, true = scoring["truth"](table)
    real = scoring["kappas"](true[shown:], scoring["marks"](result.mentions, names, len(table))[shown:]).diagonal()
    told = result.groups.join(pl.DataFrame({"name": names, "real": real}), "name")
    return {"moim": real.mean(), "quality error": (told["quality"] - told["real"]).abs().mean()}


def seeds(name, table, scoring, data):
    """The 20 largest topics, each against its match under another seed."""
    first, second = (fit(table["text"], seed) for seed in (0, 1))
    return {"kappa": scoring["match"](marks(first, scoring, 20), marks(second, scoring))[0]}


def brands(name, table, scoring, data):
    """What it costs to put one of six names before every comment."""
    plain, rng = scoring["discovered"](table, fit(table["text"]).mentions), np.random.default_rng(0)
    prefixed = {kind: pl.Series(rng.choice(names, len(table))) + " " + table["text"] for kind, names in BRANDS.items()}
    return {kind: plain - scoring["discovered"](table, fit(texts).mentions) for kind, texts in prefixed.items()}


def shuffled(name, table, scoring, data):
    """The share of the verdicts that are "none", at four sizes."""
    rng, verdicts = np.random.default_rng(0), {"real": [], "shuffled": []}
    for size in (300, 600, 1000, 2000):
        texts = table["text"].sample(min(size, len(table)), seed=size).to_list()
        words = [text.split() for text in texts]
        pool = iter(rng.permutation([word for comment in words for word in comment]))
        verdicts["real"].append(fit(texts).verdict)
        verdicts["shuffled"].append(fit([" ".join(next(pool) for _ in comment) for comment in words]).verdict)
    return {kind: found.count("none") / len(found) for kind, found in verdicts.items()}


def under_true_names(table, mentions, scoring):
    """The mentions of the found topics that match a labelled one, under its name."""
    (names, true), ours = scoring["truth"](table), sorted(mentions["group_name"].unique())
    pairs = scoring["match"](true, scoring["marks"](mentions, ours, len(table)))[1]
    matched = {ours[j]: names[i] for i, j in pairs.items()}
    return mentions.with_columns(pl.col("group_name").replace_strict(matched, default=None))


def tone(name, table, scoring, data):
    """Balanced accuracy on praise and complaints, and the share of the mentions labelled neutral that are called so."""
    mentions = under_true_names(table, fit(table["text"]).mentions, scoring)
    mixed = table["polarities"].list.contains("positive") & table["polarities"].list.contains("negative")
    labelled = (
        table.drop("tone", strict=False).with_row_index("row").explode("labels", "polarities").cast({"row": pl.Int64})
    )
    neutral = labelled.filter(polarities="neutral").join(mentions.rename({"group_name": "labels"}), ["row", "labels"])
    rated = "rating" in table and moim.analyze(table["text", "rating"], text="text", rating="rating").mentions
    codes = moim.analyze(table.select("text"), text="text", codebook=data / f"mentions/{name}.codes.csv").mentions
    return {
        "codebook": scoring["tone"](table, codes),
        "no ratings": scoring["tone"](table, mentions),
        "ratings": None if rated is False else scoring["tone"](table, under_true_names(table, rated, scoring)),
        "mixed comments": scoring["tone"](table, mentions.filter(mixed.gather(mentions["row"]))),
        "neutral found": (neutral["tone"] == "neutral").mean(),
    }


def planted(data, scoring):
    """150 of the bank's reviews on photographing an ID card, among the 200,000 film reviews."""
    bank = pl.read_parquet(data / "mentions/ko_bank.parquet").filter(pl.col("labels").list.contains("신분증 촬영"))
    films = pl.read_parquet(data / "large/ko_movie_reviews.parquet")["text"]
    result = fit(pl.concat([bank["text"].head(150), films]))
    true = (np.arange(len(result.labels)) < 150)[:, None]
    for level in result.levels:
        kappas = scoring["kappas"](true, marks(result.at(level), scoring))[0]
        print(f"planted, {level} level: kappa {kappas.max():.2f}")


if __name__ == "__main__":
    suites = {suite.__name__: suite for suite in (agreement, codebook, coded, seeds, brands, shuffled, tone)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", nargs="*", default=[*suites, "planted"])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    args = parser.parse_args()
    scoring = runpy.run_path(str(args.data.parent / "score_mentions.py"))
    for suite in args.suites:
        if suite == "planted":
            planted(args.data, scoring)
            continue
        paths = sorted((args.data / "mentions").glob("*.parquet"))
        lines = [{"set": p.stem} | suites[suite](p.stem, pl.read_parquet(p), scoring, args.data) for p in paths]
        table = pl.DataFrame(lines)
        print(suite)
        with pl.Config(float_precision=3, tbl_formatting="MARKDOWN", tbl_hide_column_data_types=True):
            print(table.vstack(table.mean().with_columns(set=pl.lit("mean"))), flush=True)
