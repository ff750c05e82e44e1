import numpy as np
import polars as pl
import pytest

import moim

# Model-written. The glossary knows the first subjects of each language, and nothing of the last.
CLAUSES = {
    "ko": {
        "가격": ["가격이 비싸요", "가격이 저렴해요", "가성비가 좋아요", "가격이 부담돼요", "너무 비싸요"],
        "배송": ["배송이 빨라요", "배송이 늦어요", "택배가 늦게 왔어요", "배송이 지연됐어요", "택배 배송이 엉망이에요"],
        "직원": ["직원이 친절해요", "직원이 불친절해요", "직원 응대가 최악이에요", "응대가 친절했어요"],
        "주차": ["주차가 힘들어요", "주차장이 좋아요", "주차가 최악이에요", "주차장이 아쉬워요"],
        "분수": ["분수 물줄기가 멋져요", "분수의 물보라가 최고예요", "분수 물줄기와 물보라가 실망이에요"],
    },
    "en": {
        "price": [
            "The price is too high",
            "Far too expensive",
            "Great price",
            "It was cheap",
            "Overpriced at that price",
        ],
        "deliver": [
            "Delivery was slow",
            "Fast delivery",
            "The courier lost my parcel",
            "The courier made a late delivery",
        ],
        "staff": ["The staff were rude", "Friendly staff", "Polite and friendly employees", "The staff were polite"],
        "parking": ["Parking was awful", "Great parking", "The valet parking was poor", "Terrible valet"],
        "fountain": [
            "The fountain has lovely jets",
            "Awful mist from the fountain",
            "Fountain jets and mist are great",
        ],
    },
}
BARE = {"ko": ["최고예요", "정말 좋아요", "최악", "짜증나요"], "en": ["Great", "Love it", "Awful", "Just terrible"]}


def make_reviews(language, n=400, seed=0):
    rng, clauses = np.random.default_rng(seed), CLAUSES[language]
    subjects = [rng.choice(list(clauses), rng.choice(4, p=[0.05, 0.3, 0.4, 0.25]), replace=False) for _ in range(n)]
    said = [[str(rng.choice(clauses[subject])) for subject in each] for each in subjects]
    texts = [". ".join(parts or rng.choice(BARE[language], 2)) + "." for parts in said]
    return pl.DataFrame({"text": texts, "subjects": [each.tolist() for each in subjects], "said": said})


@pytest.fixture(scope="session")
def reviews():
    """`reviews(language, n, seed)`: comments that raise up to three `subjects`, each in one clause of `said`."""
    return make_reviews


@pytest.fixture(scope="session", params=["ko", "en"])
def fitted_reviews(request):
    table = make_reviews(request.param)
    return request.param, table, moim.analyze(table.select("text"), text="text", model="none")
