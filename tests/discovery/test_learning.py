import numpy as np

from moim.discovery.learning import Code, learn
from moim.features.text.clauses import cut
from moim.features.text.cues import Cues
from moim.features.text.glossary import glossary
from moim.features.text.words import collect, located, plain_word

TEXTS = [
    f"{start} {ending}"
    for start in ("The price is high.", "Too expensive.", "The zorb broke.", "The zorb manual is thin.", "Nice blick.")
    for ending in ("Oh well", "Sad", "Really", "Thanks", "Never again", "Hmm")
]


def tokens_of(texts):
    return collect(map(located, texts), lambda raw: plain_word(raw, ()))[1]


def coded(codes, marks=None):
    clauses = cut(tokens_of(TEXTS), TEXTS).joined(glossary("en").compounds)
    cues = learn(clauses, codes, marks, language="en").cues
    found = cues.match(clauses)
    for ours, saved in zip(found, Cues.from_state(cues.state()).match(cut(tokens_of(TEXTS), TEXTS)), strict=True):
        np.testing.assert_array_equal(ours, saved)
    return [found.comment[found.leaf == leaf].tolist() for leaf in range(len(codes))]


def test_a_name_claims_the_words_of_its_subject():
    assert coded([Code("Price")]) == [list(range(12))]


def test_words_put_a_comment_in_and_not_words_keep_it_out():
    assert coded([Code("Gadget", words=("zorbs",), not_words=("manual",))]) == [list(range(12, 18))]


def test_coded_comments_teach_a_code_whose_name_says_nothing():
    marks = np.zeros((len(TEXTS), 1), np.int8)
    marks[:24], marks[24:29] = -1, 1
    assert coded([Code("Q7")], marks) == [list(range(24, 30))]


def test_a_code_that_no_comment_raises_has_no_mentions():
    assert coded([Code("Q7")]) == [[]]


def test_no_cue_tells_of_one_coded_comment_and_no_match_depends_on_the_batch():
    texts = ["Nice blick from Quuxley", *TEXTS]
    clauses = cut(tokens_of(texts), texts).joined(glossary("en").compounds)
    marks = np.array([[1 if "blick" in text else -1] for text in texts], np.int8)
    cues = learn(clauses, [Code("Q7")], marks, language="en").cues
    assert ("blick",) in cues.terms
    assert not any(term.startswith("quux") for cue in cues.terms for term in cue)
    alone = [cues.match(cut(tokens_of([text]), [text])).confidence for text in texts]
    np.testing.assert_array_equal(np.concatenate(alone), cues.match(clauses).confidence)
