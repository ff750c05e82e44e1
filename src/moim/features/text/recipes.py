"""Which views a set of comments gets, and how much each counts."""

from dataclasses import dataclass

import numpy as np

from moim.core.threads import meanwhile
from moim.core.types import Array
from moim.features.text import learn
from moim.features.text.bags import term_key
from moim.features.text.models import OnnxReader, load_reader
from moim.features.text.views import Batch, View

# Columns for each view. More keep finer distinctions, and slow every later stage.
_MODEL_WIDTH, _MORPHEME_WIDTH, _LATENT_WIDTH, _CONTEXT_WIDTH = 96, 56, 48, 48
# Beside the context view at 1, which finds broad subjects, these keep narrow ones apart.
_MORPHEME_WEIGHT, _LATENT_WEIGHT = 0.6, 0.45
# The English model reads this many word pieces for each term that comments share, within these bounds: what an
# imitation must be shown grows with the vocabulary, not the rows. A core reads about 8,000 a second.
_PIECES_A_TERM, _FEWEST_PIECES, _MOST_PIECES = 20, 60_000, 400_000
# It reads at least this many comments, however long: fewer teach too little.
_FEWEST_READ = 1_500
# The weight of rare terms beside the model, by the share of words it lacks. They find products, but blur intents.
_JARGON_WEIGHTS = (0, 0.18), (0.15, 0.7)
# A model that the user names reads this many.
_MOST_READ = 20_000


@dataclass(frozen=True)
class Part:
    """A view, its weight, and its output for the fitted comments where that was costly to get."""

    view: View
    weight: float
    output: Array | None = None


def _narrowed(width: int, share: float) -> int:
    """The languages of a mixed file have columns of their own, fewer for one with a smaller share of the comments."""
    return max(4, round(width * share**0.5))


def from_vectors(vectors: Array) -> list[Part]:
    """The user's own vectors, and nothing else."""
    return [Part(learn.vector_view(None, vectors, _MODEL_WIDTH), 1.0)]


def from_terms(batch: Batch) -> list[Part]:
    """For reviews, whose topics go by words. Their vectors only draw the map and pick examples."""
    terms = batch.bag("terms").shared(learn.MAX_FEATURES)
    return [Part(learn.latent_view("terms", terms, np.sqrt(terms.rarity()), _LATENT_WIDTH), 1.0)]


def from_words(batch: Batch, share: float, *, korean: bool) -> list[Part]:
    """No sentence model: terms, their contexts, and Kiwi's vectors or, without Korean, the wording."""
    terms = batch.bag("terms").shared(learn.MAX_FEATURES)
    latent = learn.latent_view("terms", terms, np.sqrt(terms.rarity()), _narrowed(_LATENT_WIDTH, share))
    if korean:
        meaning: View = learn.morpheme_view(batch, _narrowed(_MORPHEME_WIDTH, share))
    else:
        wording = batch.bag("wording").shared(learn.MAX_FEATURES)
        meaning = learn.latent_view("wording", wording, wording.rarity(), _narrowed(_MORPHEME_WIDTH, share))
    both = np.hstack([meaning.apply(batch), 0.5 * latent.apply(batch)])
    context = learn.context_view(terms, both, _narrowed(_CONTEXT_WIDTH, share))
    return [Part(context, 1.0), Part(meaning, _MORPHEME_WEIGHT), Part(latent, _LATENT_WEIGHT)]


def from_model(batch: Batch, name: str, share: float, *, sampled: bool) -> list[Part]:
    """A sentence model, or its imitation if the comments are too many to read; `sampled` if `batch` is not them all."""
    reader, width = load_reader(name), _narrowed(_MODEL_WIDTH, share)
    if not isinstance(reader, OnnxReader):
        return [_meaning(batch, name, width, np.ones(len(batch.texts)), _MOST_READ, sampled)]
    costs = np.array([len(reader.pieces(text)) for text in batch.texts])
    n_terms = int(np.count_nonzero(batch.bag("terms").frequencies() > 1))
    budget = max(np.clip(_PIECES_A_TERM * n_terms, _FEWEST_PIECES, _MOST_PIECES), _FEWEST_READ * costs.mean())
    jargon: list[Part] = []
    with meanwhile(lambda: jargon.append(_jargon(batch, reader, _narrowed(_LATENT_WIDTH, share)))):
        meaning = _meaning(batch, name, width, costs, budget, sampled)
    return [meaning, *jargon]


def _meaning(batch: Batch, name: str, width: int, costs: Array, budget: float, sampled: bool) -> Part:
    reader = load_reader(name)
    if costs.sum() <= budget and not sampled:
        vectors = reader.embed(batch.texts)
        view = learn.vector_view(name, vectors, width)
        return Part(view, 1.0, view.reduce(vectors))
    read = learn.informative_rows(batch.bag("terms").shared(learn.MAX_FEATURES), costs, budget)
    with meanwhile(lambda: batch.bag("wording")):  # the model leaves Python free
        vectors = reader.embed([batch.texts[row] for row in read], alone=False)
    targets = learn.vector_view(name, vectors, width).reduce(vectors)
    return Part(learn.imitating_view(batch.bag("wording"), read, targets), 1.0)


def _jargon(batch: Batch, reader: OnnxReader, width: int) -> Part:
    """Terms that are rare in English at large. The more words the model does not know, the more these count."""
    terms = batch.bag("terms").shared(learn.MAX_FEATURES)
    first_word, unknown = 1_990, 40_000  # the vocabulary lists whole words by frequency, after its symbols
    ranks: dict[int, int] = {}
    for word in batch.tokens.words:
        pieces = reader.pieces(word.form)[1:-1]
        rank = max(pieces[0] - first_word, 0) if len(pieces) == 1 else unknown
        ranks[term_key(word)] = min(rank, ranks.get(term_key(word), unknown))
    rank_of = np.array([ranks[key] for key in terms.keys.tolist()])
    rarity = np.log1p(rank_of / 20) / np.log1p(unknown / 20)
    frequencies = terms.frequencies()
    foreign = frequencies[rank_of == unknown].sum() / max(frequencies.sum(), 1)
    view = learn.latent_view("terms", terms, (rarity**3 + 0.01).astype(np.float32), width)
    return Part(view, float(np.interp(foreign, *_JARGON_WEIGHTS)))
