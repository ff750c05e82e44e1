"""The fit: sample, roles, features, a draft of the topics, every row coded, and names."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from moim.codebook.by_anchors import AnchorRecogniser
from moim.codebook.by_user import Overlay
from moim.codebook.codebook import Codebook
from moim.codebook.coder import Coder
from moim.codebook.drift import Centroids
from moim.codebook.topics import Grouping
from moim.codebook.vocabulary import Vocabulary
from moim.core.errors import MoimError
from moim.core.garbage import seldom_collecting
from moim.core.progress import stage
from moim.core.rows import distinct_rows
from moim.describe.parents import name_parents
from moim.describe.profiles import as_tier
from moim.features.encoding import Encoder, Features, encode, read_vectors
from moim.features.table import TableEncoder
from moim.features.table_layout import Layout
from moim.features.text.encoder import fit_text
from moim.features.text.tone_learning import learn_tone
from moim.pipeline.choices import comparable, decide_roles
from moim.pipeline.draft import Draft, draft_groups
from moim.pipeline.draft_codes import draft_codes
from moim.pipeline.draft_topics import draft_topics
from moim.pipeline.given import Given, with_coding
from moim.pipeline.languages import language_shares
from moim.pipeline.sources import Census, Sample, Source
from moim.report.data import Treatment
from moim.results.descriptions import Describer
from moim.results.options import Options
from moim.results.run import Fit, Run
from moim.tables.roles import Roles

_LISTED = 8  # columns in a note


@seldom_collecting()
def fit(source: Source, options: Options, given: Given | None = None) -> tuple[Codebook, Run]:
    sample = source.sample()
    roles = decide_roles(sample.table, options)
    if (given or options.coded) and (roles.text is None or options.n_groups or sample.vectors is not None):
        raise MoimError("Codes need a column of comments (--text), and take neither a number of groups nor vectors.")
    if options.coded:
        sample = _with_rows(sample, source.coded(column := roles.find(options.coded)))
        given = with_coding(given, sample.table.frame[column])
    encoder, features = _fit_features(sample, roles, options, by_words=given is not None)
    if not len(features.matrix):
        raise MoimError(
            f"Every row of {sample.table.name} is empty in the columns to cluster by. Choose other columns."
        )

    def drafted(features: Features) -> tuple[Draft, Overlay | None]:
        if isinstance(encoder, TableEncoder):
            return draft_groups(features, options), None
        if not given:
            return draft_topics(features, encoder, options), None
        coded = given.coding.read(sample.table.frame[given.coding.column]) if given.coding else None
        rows = np.arange(features.frame.height) if sample.positions is None else sample.positions
        draft = draft_codes(features, encoder, options, given=given, coded=coded, rows=rows)
        return draft, Overlay(len(given.codes), given.coding, draft.suggested)

    def draft_and_code(features: Features, *, look_again: bool) -> tuple[Draft, Coder, Census]:
        tone = learn_tone(features, roles.rating)
        with tone.scoring(features.encoded) as scores:
            draft, overlay = drafted(features)
            coder = Coder(roles, encoder, draft.recogniser, tone, overlay=overlay)
            found = coder.finished(features, sample.table, draft.found, scores)
        totals = found.totals(features.frame, roles)
        guides = {"stranded": draft.second_look.stranded} if look_again and draft.second_look else {}
        return replace(draft, found=found), coder, source.code(coder, totals, guides)

    draft, coder, census = draft_and_code(features, look_again=not sample.is_whole)
    if larger := _with_rare_groups(sample, census.suspects, draft, coder, options.random_state):
        stage("Voting again, with a rare group that the sample had missed")
        sample, features = larger, encode(roles.typed(larger.table), roles, encoder)
        draft, coder, census = draft_and_code(features, look_again=False)

    stage("Naming the groups")
    kept = replace(coder.overlay, suggested=None) if coder.overlay and coder.overlay.coding else None
    coder = replace(coder, overlay=kept)
    found, fitted = replace(draft.found, placement=None), census.totals.undated()
    leaf_sizes = fitted.rows_in(fitted.mentions, draft.recogniser.n_leaves, main=True)
    numbered = {level: grouping.by_size(leaf_sizes) for level, grouping in draft.levels.items()}
    describer = Describer(coder, features, found, numbered, len(draft.themes))
    unnamed = [level for level in numbered if not all(numbered[level].names)]
    names = {level: [each.name for each in describer.at(level)[: len(numbered[level])]] for level in unnamed}
    if roles.text is not None and "coarse" in names:
        parts = numbered["recommended"].of_leaf
        parent = numbered["coarse"].of_leaf[np.unique(parts, return_index=True)[1]]
        sizes = np.bincount(parts, leaf_sizes)
        names["coarse"] = name_parents(names["coarse"], describer.at("recommended"), parent, sizes)
    if draft.tiers:
        names = {level: [as_tier(name, coder.language) for name in names[level]] for level in names}
    named = numbered | {level: _named(numbered[level], names[level]) for level in names}
    steps = encoder.steps if isinstance(encoder, TableEncoder) else {}
    notes = [*sample.notes, *roles.notes, *_noise_note(steps), *draft.notes]
    if options.level not in named:
        notes.append(f"This data has no {options.level} level, so the recommended one is shown.")
    by_words = not isinstance(draft.recogniser, AnchorRecogniser)
    codebook = Codebook(
        coder=coder,
        draft=named,
        groupings=named,
        level=options.level if options.level in named.keys() - {"recommended"} else draft.opens_at,
        verdict=draft.verdict,
        fitted=fitted,
        main_only=roles.text is None,
        languages=language_shares(features.encoded.texts) if features.encoded else {},
        wording=Centroids.of(features, found.mentions, draft.recogniser.n_leaves) if features.encoded else None,
        vocabulary=Vocabulary.of(features.encoded.tokens, coder.language) if features.encoded and by_words else None,
    )
    columns = [Treatment(c.name, c.kind, c.role, (c.reason, *steps.get(c.name, ()))) for c in roles.columns]
    return codebook, Run(
        table=sample.table,
        roles=roles,
        frame=features.frame,
        found=found,
        totals=census.totals,
        descriptions=describer,
        fit=Fit(options, draft.diagnostics, columns),
        notes=notes,
        themes=draft.themes,
        by=comparable(roles, options.by),
        period=options.period,
        inputs=source.inputs,
        positions=sample.positions,
        corpus=coder.corpus(features),
        n_fitted=features.frame.height if sample.is_whole else 0,
    )


def _fit_features(sample: Sample, roles: Roles, options: Options, *, by_words: bool) -> tuple[Encoder, Features]:
    """A table's means, variances and covariance come from all rows; the vocabulary of comments from the sample."""
    frame = roles.typed(sample.table)
    if roles.text is not None:
        text_encoder, encoded = fit_text(
            frame[roles.text].to_list(),
            model=options.model,
            vectors=read_vectors(sample.vectors),
            words=options.words,
            stop_words=options.stop_words,
            seed=options.random_state,
            whole=options.n_groups is not None,
            by_words=by_words,
        )
        return text_encoder, Features(frame, encoded.matrix, encoded.inverse, encoded, frame[roles.text])
    if options.model or options.words or options.stop_words or sample.vectors is not None:
        raise MoimError("A model, words and vectors are for comments, and none were found. Name them with --text.")
    stage("Scaling the columns")
    columns = frame.select(roles.features)
    moments = sample.measure(roles, Layout.of(columns, roles.chosen)) if sample.measure else None
    encoder = TableEncoder.fit(columns, moments, roles.chosen)
    return encoder, encode(frame, roles, encoder)


def _with_rare_groups(sample: Sample, suspects: Sample | None, draft: Draft, coder: Coder, seed: int) -> Sample | None:
    """The sample with some rows of each rare group among the suspects, or None if there is no such group."""
    if suspects is None or draft.second_look is None:
        return None
    assert sample.positions is not None and suspects.positions is not None
    stage("Taking a second look at rows that fit no group")
    features = encode(coder.roles.typed(suspects.table), coder.roles, coder.encoder)
    distinct = distinct_rows(features.matrix, seed).first
    added = features.first[distinct[draft.second_look.recruits(features.matrix[distinct])]]
    rare = Sample(replace(suspects.table, frame=suspects.table.frame[added]), suspects.positions[added])
    return None if (larger := _with_rows(sample, rare)) is sample else larger


def _with_rows(sample: Sample, more: Sample | None) -> Sample:
    if more is None or more.positions is None or sample.positions is None:
        return sample
    positions, rows = np.unique(np.append(sample.positions, more.positions), return_index=True)
    if len(positions) == len(sample.positions):
        return sample
    return Sample(replace(sample.table, frame=pl.concat([sample.table.frame, more.table.frame])[rows]), positions)


def _noise_note(steps: Mapping[str, Sequence[str]]) -> list[str]:
    noise = [repr(name) for name, done in steps.items() if "noise" in done]
    listed = ", ".join(noise[:_LISTED]) + f" and {len(noise) - _LISTED} more" * (len(noise) > _LISTED)
    return [f"Found to be noise, and given no weight: {listed}. Each goes with no other column."] if noise else []


def _named(grouping: Grouping, names: Sequence[str]) -> Grouping:
    topics = (replace(topic, name=topic.name or name) for topic, name in zip(grouping.topics, names, strict=True))
    return Grouping(grouping.of_leaf, tuple(topics))
