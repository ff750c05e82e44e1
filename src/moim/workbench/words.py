"""The workbench's words, and the library's messages, in Korean and English."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from moim.report.translation import sentence
from moim.report.words import strings as report_strings


@cache
def strings(lang: str) -> dict[str, Any]:
    return tomllib.loads(files("moim.workbench").joinpath(f"strings/{lang}.toml").read_text(encoding="utf-8"))


def words(lang: str, *, has_text: bool = True) -> dict[str, Any]:
    """For templates and scripts alike. A table has groups and rows where comments have topics."""
    codes = {f"code_{code}": word for code, word in report_strings(lang)["codes"].items()}
    return codes | strings(lang)["page"] | ({} if has_text else strings(lang)["table"])


def translated(message: str, lang: str) -> str:
    """A stage, notice or error of the library's. One that the language's file lacks stays as the command says it."""
    return sentence(message, lang, strings(lang)["messages"])
