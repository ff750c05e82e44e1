from pathlib import Path

import pytest

from moim.core.errors import MoimError
from moim.features.text.models import ENGLISH_MODEL, load_reader

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data_file():
    """The path of an evaluation data set. The test is skipped where the set is absent."""

    def find(name):
        if not (DATA / name).exists():
            pytest.skip(f"the evaluation data set {name} is not in ../shared/data")
        return DATA / name

    return find


@pytest.fixture(scope="session")
def english_model():
    try:
        return load_reader(ENGLISH_MODEL)
    except MoimError:
        pytest.skip("the English model cannot be downloaded")
