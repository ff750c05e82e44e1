from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data_file():
    """The path of an evaluation data set. The test is skipped where the set is absent."""

    def find(name):
        if not (DATA / name).exists():
            pytest.skip(f"the evaluation data set {name} is not in ../shared/data")
        return DATA / name

    return find
