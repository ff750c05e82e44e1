"""A draft of the topics of comments: by their words if they are reviews, and otherwise as wholes."""

from dataclasses import replace

import numpy as np

from moim.codebook.by_anchors import AnchorRecogniser
from moim.codebook.by_cues import CueRecogniser, drawn_to_topics, mentions_of
from moim.codebook.recogniser import Recognition
from moim.codebook.topics import Grouping, Topic
from moim.consensus.ballots import one_hot
from moim.consensus.policy import COMMENTS
from moim.consensus.pooling import pooled, without_small
from moim.core.neighbors import neighbor_graph
from moim.core.progress import stage
from moim.core.rows import distinct_rows
from moim.core.types import Array
from moim.discovery.topics import Discovery, discover
from moim.discovery.verdict import measure_association
from moim.features.encoding import Features
from moim.features.text.cues import Cues
from moim.features.text.encoder import TextEncoder
from moim.features.text.genre import subjects_raised
from moim.features.text.glossary import glossary
from moim.features.text.lexicon import SHARED_BY
from moim.features.text.models import ENGLISH_MODEL
from moim.features.text.views import scatter, unit
from moim.pipeline.draft import Draft, draft_groups
from moim.reduce.pca import PCA
from moim.reduce.tsne import map_of_graph
from moim.report.data import Score
from moim.results.diagnostics import Diagnostics, Votes
from moim.results.options import Options

# This many comments draw the map of reviews, each with this many neighbours. The others are placed among them.
_MAPPED, _NEIGHBORS = 12_000, 30


def draft_topics(features: Features, encoder: TextEncoder, options: Options) -> Draft:
    comments, discovery = features.encoded, None
    assert comments is not None
    if comments.genre == "reviews":
        stage("Grouping the words")
        model = word_model(encoder, options)
        discovery = discover(comments, language=encoder.language, model=model, stop_words=encoder.stop_words)
    if discovery:
        draft = _by_cues(features, discovery, options.random_state)
    else:
        draft = draft_groups(features, options, replace(COMMENTS, is_judged=encoder.needs_vectors))
        if comments.genre == "stories":
            draft = _one_topic_a_subject(draft, features, encoder.language)
        draft = _with_pooled_anchors(draft, features)
    if encoder.needs_vectors:  # the words decide nothing
        return draft
    stage("Comparing with shuffled words")
    association = measure_association(comments.tokens, options.random_state)
    grouping = draft.levels["recommended"]
    main = draft.found.mentions.at(grouping, "recommended").per_row(features.frame.height)[features.first]
    stability = np.array([topic.stability for topic in grouping.topics])[main].mean()
    diagnostics = replace(draft.diagnostics, structure=association.found, reference=association.reference)
    return replace(draft, verdict=association.verdict(stability * (len(grouping) > 1)), diagnostics=diagnostics)


def word_model(encoder: TextEncoder, options: Options) -> str | None:
    return None if options.model == "none" or encoder.language != "en" else options.model or ENGLISH_MODEL


def mapped(features: Features, cues: Cues, n_leaves: int, seed: int) -> tuple[CueRecogniser, Recognition]:
    """A recogniser of these cues, with a map of the comments, and what it finds in them."""
    assert features.encoded is not None
    stage("Finding the mentions")
    mentions = mentions_of(cues, features.encoded, n_leaves - 1)
    stage("Drawing the map")
    sums = one_hot(mentions.group, width=n_leaves).T @ features.matrix[mentions.row]
    sums[np.bincount(mentions.group, minlength=n_leaves) < SHARED_BY] = 0
    # An arbitrary direction keeps apart topics that the same comments mention.
    centers = unit(unit(sums) + 0.5 * scatter(np.arange(n_leaves), sums.shape[1]))
    sample = np.arange(min(len(features.matrix), _MAPPED))
    points = drawn_to_topics(features.matrix[sample], mentions.take(sample), centers)
    alike = distinct_rows(points, seed)
    distinct = points[alike.first]
    start = PCA(min(2, *distinct.shape)).fit_transform(distinct)
    coordinates = map_of_graph(neighbor_graph(distinct, _NEIGHBORS), start, seed)[alike.inverse]
    zeros = np.zeros(len(points), np.int32)
    anchors, places = pooled(
        points, leaf=zeros, group=zeros, confidence=zeros + 1, coordinates=coordinates, smallest=SHARED_BY
    )
    recogniser = CueRecogniser(cues, centers, AnchorRecogniser(anchors, places, {"recommended": np.zeros(1, np.intp)}))
    return recogniser, recogniser.from_mentions(features, mentions)


def _by_cues(features: Features, discovery: Discovery, seed: int) -> Draft:
    n_leaves = len(discovery.levels["recommended"].of_leaf)
    recogniser, recognition = mapped(features, discovery.cues, n_leaves, seed)

    def topics(level: str) -> tuple[Topic, ...]:
        found = discovery.levels[level]
        lines = enumerate(zip(found.names, found.stability.tolist(), found.words, strict=True))
        return tuple(Topic(number, name, stable, words, general=not words) for number, (name, stable, words) in lines)

    weight = 1 / len(discovery.members)
    votes = Votes(
        members=[Score(name, k, None, agreement, weight) for name, (k, agreement) in discovery.members.items()],
        labels=[],
        leaf=np.arange(n_leaves),
        points=features.matrix[:0],
        cuts={key: level.of_leaf for key, level in discovery.levels.items()},
        agreement={key: level.agreement for key, level in discovery.levels.items()},
    )
    return Draft(
        recogniser=recogniser,
        found=recognition,
        levels={key: Grouping(level.of_leaf, topics(key)) for key, level in discovery.levels.items()},
        verdict="none",
        diagnostics=Diagnostics(structure=1, reference=1, votes=votes),
    )


def _one_topic_a_subject(draft: Draft, features: Features, language: str) -> Draft:
    """Topics that tell the same subject of the glossary in different words become the subtopics of one."""
    comments, told, votes = features.encoded, draft.levels["recommended"], draft.diagnostics.votes
    assert comments is not None and votes is not None
    main = draft.found.mentions.at(told, "recommended").per_row(features.frame.height)[features.first]
    known = glossary(language)
    counts = (one_hot(main, width=len(told)).T @ subjects_raised(comments.clauses, known)).toarray()
    led, alone = counts.max(axis=1) > np.bincount(main, minlength=len(told)) / 2, -1 - np.arange(len(told))

    def joined(kinds: Array) -> Grouping:
        _, first, which = np.unique(np.where(led, kinds, alone), return_index=True, return_inverse=True)
        return Grouping(which[told.of_leaf], tuple(told.topics[i] for i in first))

    subject = counts.argmax(axis=1)
    levels = {"coarse": joined(known.family_numbers[subject]), "recommended": joined(subject), "fine": told}
    if len(levels["recommended"]) in (1, len(told)):
        return draft
    cuts, agreement = (dict.fromkeys(levels, each["recommended"]) for each in (votes.cuts, votes.agreement))
    votes = replace(votes, cuts=cuts, agreement=agreement)
    return replace(draft, levels=levels, diagnostics=replace(draft.diagnostics, votes=votes))


def _with_pooled_anchors(draft: Draft, features: Features) -> Draft:
    """The same topics, recognised by means of several comments. A topic with too few for that joins the nearest."""
    single, votes = draft.recogniser, draft.diagnostics.votes
    assert isinstance(single, AnchorRecogniser) and votes is not None
    X, finest = single.anchors.index.points, [*draft.levels.values()][-1].of_leaf
    a_leaf = np.unique(finest, return_index=True)[1]
    parent = draft.levels["recommended"].of_leaf[a_leaf]
    successor = without_small(X, finest[single.anchors.leaf], parent, SHARED_BY)
    kept, renumbered = np.unique(successor, return_inverse=True)
    leaf, levels = renumbered[finest[single.anchors.leaf]], dict[str, Grouping]()
    for level, grouping in draft.levels.items():
        groups, cut = np.unique(grouping.of_leaf[a_leaf[kept]], return_inverse=True)
        levels[level] = Grouping(cut, tuple(replace(grouping.topics[old], number=i) for i, old in enumerate(groups)))
    k = len(levels["recommended"])
    levels = {level: each for level, each in levels.items() if level == "recommended" or 1 < len(each) != k}
    cuts: dict[str, Array] = {level: grouping.of_leaf for level, grouping in levels.items()}
    anchors, places = pooled(
        X,
        leaf=leaf,
        group=cuts["recommended"][leaf],
        confidence=single.anchors.confidence,
        coordinates=single.coordinates,
        smallest=SHARED_BY,
    )
    recogniser = AnchorRecogniser(anchors, places, cuts)
    votes = replace(votes, leaf=leaf, cuts={level: votes.cuts[level][a_leaf[kept]] for level in cuts})
    lost = len(draft.levels["recommended"]) - k
    note = f"{lost} of the topics had under {SHARED_BY} distinct comments, and joined the nearest topic."
    return replace(
        draft,
        recogniser=recogniser,
        found=replace(recogniser.recognise(features), nearest=draft.found.nearest),
        levels=levels,
        diagnostics=replace(draft.diagnostics, votes=votes),
        notes=[*draft.notes, *[note] * (lost > 0)],
        second_look=None,
    )
