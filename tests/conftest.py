import gc
import os
import shutil
from importlib.resources import files
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import moim
from moim.core.errors import MoimError
from moim.features.text.models import ENGLISH_MODEL, load_reader

gc.set_threshold(200_000)  # the session's fitted results make each collection slow

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
CHROMIUM_FLAGS = [
    *("--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update"),
    *("--disable-sync", "--disable-gpu", "--disable-3d-apis"),
]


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


def make_customers(n=240, seed=0):
    rng = np.random.default_rng(seed)
    kind = rng.choice(3, n, p=[0.5, 0.3, 0.2])
    return pl.DataFrame(
        {
            "customer_id": [f"{i + 7_100:06}" for i in range(n)],
            "age": rng.normal(np.array([25, 45, 65])[kind], 2).round(1),
            "visits": rng.normal(np.array([30, 5, 18])[kind], 1.5).round(1),
            "spend": rng.lognormal(np.array([3, 5.5, 4])[kind], 0.15).round(2),
            "region": rng.choice(["north", "south", "east"], n),
            "kind": np.array(["student", "family", "retired"])[kind],
        }
    )


@pytest.fixture(scope="session")
def customers():
    """`customers(n, seed)`: a mixed table with an ID, three groups, and their names in `kind`."""
    return make_customers


@pytest.fixture(scope="session")
def comments():
    return pl.read_csv((files("moim.cli") / "demo_data/model_written_comments.csv").read_bytes())


@pytest.fixture(scope="session")
def english():
    rng = np.random.default_rng(0)
    subjects = [
        "parcel delivery courier late tracking shipment",
        "password login account locked reset username",
        "refund money invoice charged billing receipt",
    ]
    return [" ".join(rng.choice(subjects[i % 3].split(), 4, replace=False)) for i in range(150)]


@pytest.fixture(scope="session")
def _fits(comments, english):
    makers = {
        "table": lambda: moim.analyze(make_customers(), label="kind"),
        "korean": lambda: moim.analyze(comments),
        "english": lambda: moim.analyze(english, model="none", n_groups=3),
    }
    return makers, {}


@pytest.fixture
def fitted(_fits):
    """`fitted("table" | "korean" | "english")`: a result that is fitted once and that the test may edit."""
    makers, made = _fits

    def get(kind):
        if kind not in made:
            made[kind] = makers[kind]()
        return made[kind].at("recommended")

    return get


@pytest.fixture(scope="module")
def browser():
    """Chromium, or with MOIM_BROWSER=firefox the system's Firefox, which takes a Playwright older than 1.65."""
    from playwright.sync_api import sync_playwright

    name = os.environ.get("MOIM_BROWSER", "chromium")
    if not (path := shutil.which(name)):
        pytest.skip(f"the browser tests need {name} on PATH")
    options = {"channel": "moz-firefox"} if name == "firefox" else {"args": CHROMIUM_FLAGS}
    with sync_playwright() as driver, getattr(driver, name).launch(executable_path=path, **options) as started:
        yield started
