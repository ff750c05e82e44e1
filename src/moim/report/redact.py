"""Keeps personal details out of everything that a report shows."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from functools import lru_cache
from typing import Any

from moim.core.privacy import mask, mask_contacts
from moim.report.data import Group

# The most characters shown of one cell: enough to read a review, few enough to keep the file small.
CELL_LENGTH = 1000


def redact(value: Any) -> Any:
    """`value` with every string in it masked and clipped. Arrays and frames pass through; see `cells`."""
    if isinstance(value, str):
        # Masking reads past the cut, so that the cut cannot leave half a number that no longer looks like one.
        return _shown(value[: 2 * CELL_LENGTH])
    if isinstance(value, list | tuple):
        return [redact(item) for item in value]
    if isinstance(value, Mapping):
        return {redact(key): redact(item) for key, item in value.items()}
    if isinstance(value, Group):
        # Its name is made of masked words, or of a column that the user let in, or is the user's own.
        return replace(
            _redact_fields(value), name=mask_contacts(value.name.encode(errors="replace").decode())[:CELL_LENGTH]
        )
    if is_dataclass(value) and not isinstance(value, type):
        return _redact_fields(value)
    return value


@lru_cache(maxsize=4096)  # a comment is quoted at each level, on the page and in the workbook
def _shown(start: str) -> str:
    text = mask(start.encode(errors="replace").decode())
    return text if len(text) <= CELL_LENGTH else text[:CELL_LENGTH] + "…"


def _redact_fields(value: Any) -> Any:
    return replace(value, **{field.name: redact(getattr(value, field.name)) for field in fields(value)})
