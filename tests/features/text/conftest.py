import itertools

import numpy as np
import pytest

# Model-written: every opening of a subject with every ending of it.
KOREAN = [
    (
        ["배송이", "택배가", "택배 배송이", "배송 기사님이"],
        ["너무 늦어요", "일주일째 늦네요", "아직 도착을 안 했어요", "지연됐습니다"],
    ),
    (["맛이", "국물 맛이", "양념 맛이", "음식 맛이"], ["정말 좋아요", "싱거워요", "너무 짜요", "달고 매워요"]),
    (
        ["로그인이", "앱 로그인이", "지문 로그인이", "비밀번호 로그인이"],
        ["안 돼요", "되지 않습니다", "자꾸 오류가 나요", "안되네요"],
    ),
]
ENGLISH = [
    (
        ["My card", "The new card", "The card I ordered", "Your bank card"],
        ["has not arrived", "still hasn't arrived", "is lost in the post", "was never delivered"],
    ),
    (
        ["The soup", "My pasta and soup", "The fish soup", "Our dinner soup"],
        ["was too salty", "tasted salty", "was cold and bland", "tasted delicious"],
    ),
    (
        ["The login", "Password login", "The app login", "Fingerprint login"],
        ["fails every time", "shows an error", "crashes the app", "is broken"],
    ),
]


def _corpus(subjects):
    texts = [" ".join(pair) for subject in subjects for pair in itertools.product(*subject)]
    return texts, np.repeat(np.arange(len(subjects)), 16)


@pytest.fixture(scope="session")
def korean():
    """Comments on three subjects, and each one's subject."""
    return _corpus(KOREAN)


@pytest.fixture(scope="session")
def english():
    return _corpus(ENGLISH)
