"""The model-written word lists beside this file."""

from importlib.resources import files


def listed(name: str) -> frozenset[str]:
    return frozenset(files(__package__).joinpath(name).read_text(encoding="utf-8").split())
