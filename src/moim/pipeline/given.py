"""What the user brings to a fit: a codebook, as people save one, and a column of coded comments."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from moim.core.errors import MoimError
from moim.discovery.codes import Code
from moim.tables.cells import as_text
from moim.tables.codings import NO_TOPIC, Coding, code_key, coded_cells, is_catch_all, names_in
from moim.tables.read import as_table, paths_of
from moim.tables.write import unguarded

# A header is of the first kind that it has a word of. Where several are of one kind, the earlier word wins.
_HEADERS = {
    "not_words": "notword exclu negativekey stopword 제외 금지어 불용어",
    "examples": "example sample verbatim 예시 예문 사례 샘플",
    "description": "description definition meaning desc 설명 정의 기준 의미 내용",
    "words": "^words keyword words synonym terms 키워드 단어 검색어 핵심어 포함어 유의어 동의어",
    "parent": "parentname parent ^net$ 대분류 상위 대주제 대카테고리 부모",
    "number": "^id$ codeid number ^no$ 번호 코드값",
    "name": "^name$ 소분류 세부 하위 sub name 이름 명$ 명칭 label 중분류 topic theme 주제 토픽 항목 code 코드 categor "
    "카테고리 분류 유형 구분 tag 태그",
}
_BROAD = re.compile("^(category|theme|topic|카테고리|분류|구분|유형|중분류)$")  # beside a name, its parent
_NUMBERED = re.compile(r"[A-Za-z]{0,3}[-_ ]?\d[\d.-]*")
_WORDS = r"[,;|\n、，]|\s/\s"
_SEPARATORS = {"words": _WORDS, "not_words": _WORDS, "examples": r"[|\n]"}

Line = dict[str, Any]  # a codebook's cells by their kind, of the kinds that it has


@dataclass(frozen=True)
class Given:
    codes: Sequence[Code]
    other: str = ""  # the user's name for what has no code, if there is one
    aliases: Sequence[Sequence[str]] = ()  # each code's further spellings in a coded column, such as its number
    other_aliases: Sequence[str] = ()
    coding: Coding | None = None
    lines: Sequence[Line] = ()  # as the file has them, for `moim learn`, to which a repeated name is a merge


def _kinds(frame: pl.DataFrame) -> dict[str, str]:
    """The column of each kind that the frame has."""
    ranked: dict[str, list[tuple[int, str]]] = {}
    for column in frame.columns:
        cells = _cells(frame[column])
        for kind, words in _HEADERS.items():
            if ranks := [i for i, word in enumerate(words.split()) if re.search(word, code_key(column))]:
                numbered = kind == "name" and any(cells) and all(_NUMBERED.fullmatch(cell) for cell in cells if cell)
                ranked.setdefault("number" if numbered else kind, []).append((-1 if numbered else ranks[0], column))
                break
    kinds = {kind: min(columns)[1] for kind, columns in ranked.items()}
    broader = [name for _, name in ranked.get("name", ()) if name != kinds["name"] and _BROAD.match(code_key(name))]
    if "name" not in kinds and (stand_in := kinds.pop("parent", None) or kinds.get("number")):
        kinds["name"] = stand_in
    return {"parent": broader[0]} | kinds if broader else kinds


def _cells(column: pl.Series) -> list[str]:
    is_list = column.dtype.is_nested() or column.dtype == pl.Object
    cells = (coded_cells(column) if is_list else as_text(column)).fill_null("")
    cells = unguarded(cells)
    return ["" if (cell := unicodedata.normalize("NFC", each).strip()) == "-" else cell for each in cells]


def _items(cell: str, separators: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(item for part in re.split(separators, cell) if (item := part.strip(" \r\"'“”•"))))


def _lines(source: Any) -> list[Line]:
    if isinstance(source, Mapping) and all(isinstance(value, str) for value in source.values()):
        source = {"name": list(source), "description": list(source.values())}
    try:
        table = as_table(source)
    except MoimError as error:
        raise MoimError(f"The codebook could not be read. {error}") from None
    frame, kinds = table.frame, _kinds(table.frame)
    if frame.columns == ["text"]:  # a plain list
        kinds = {"name": "text"}
    if {"number", "words"} <= set(frame.columns) and kinds.get("name") in ("parent", "number"):
        del kinds["name"]  # moim's own codebook, whose parents must not pass for its topics
    if "name" not in kinds:
        raise MoimError(
            f"The codebook has no column of names: its first row is {', '.join(map(repr, frame.columns[:8]))}. "
            "Head the names with 'name' or '이름', and any descriptions with 'description' or '설명'."
        )
    columns: dict[str, list[Any]] = {kind: _cells(frame[column]) for kind, column in kinds.items()}
    written = [parent for parent in columns.get("parent", ()) if parent]
    before_names = "parent" in kinds and frame.columns.index(kinds["parent"]) < frame.columns.index(kinds["name"])
    if before_names and len(set(written)) == len(written):  # an outline, or merged cells: each is written once
        columns["parent"] = pl.Series(columns["parent"]).replace("", None).forward_fill().fill_null("").to_list()
    for kind in columns.keys() & {"name", "parent"}:
        columns[kind] = [" ".join(cell.split()) for cell in columns[kind]]
    for kind in columns.keys() & _SEPARATORS:
        columns[kind] = [_items(cell, _SEPARATORS[kind]) for cell in columns[kind]]
    if "number" in columns:
        columns["number"] = [cell.removesuffix(".0") for cell in columns["number"]]
    if code_key(kinds.get("number", "")) == "number":  # under another header, they are the user's numbers
        columns["group"] = columns["number"]
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True) if any(cells)]


def read_codebook(source: Any) -> Given:
    """From a path, a frame, a list of names, or a dict from names to descriptions."""
    read, other, lines = _lines(source), "", dict[tuple[str, str], tuple[Code, str]]()
    others: list[str] = []
    for line in read:
        row: Line = dict.fromkeys(_HEADERS, "") | dict.fromkeys(_SEPARATORS, ()) | line
        name, parent = row["name"], row["parent"]
        if is_catch_all(name) and (not parent or is_catch_all(parent)):
            other, others = other or name, [*others, *filter(None, [row["number"]])]
        elif code_key(name):
            code = Code(name, row["description"], row["words"], row["not_words"], row["examples"], parent)
            if old := lines.get(key := (code_key(parent), code_key(name))):  # a row for each word or example
                kinds = "words", "not_words", "examples"
                lists: Any = {kind: tuple(dict.fromkeys(vars(old[0])[kind] + vars(code)[kind])) for kind in kinds}
                code = replace(old[0], description=old[0].description or code.description, **lists)
            lines[key] = code, old[1] if old else row["number"]
    if not lines:
        raise MoimError(f"The codebook {''.join(f'{p.name} ' for p in paths_of(source))}has no codes. List some names.")
    uses, parents = Counter(name for _, name in lines), dict[str, str]()
    codes, aliases = [], []
    for (parent, name), (code, number) in lines.items():
        whole = f"{code.parent} > {code.name}"
        shared = parent and (uses[name] > 1 or is_catch_all(code.name))
        codes.append(replace(code, name=whole if shared else code.name, parent=parents.setdefault(parent, code.parent)))
        aliases.append([number, f"{number} {code.name}"] * bool(number) + [whole] * bool(parent))
    return Given(codes, other, aliases, others, lines=read)


def with_coding(given: Given | None, column: pl.Series) -> Given:
    """With the way to read this column. Without a codebook, the codes are those that it uses."""
    if given is None:
        names = names_in(coded_cells(column))
        given = Given([Code(name) for name in names if not is_catch_all(name)], next(filter(is_catch_all, names), ""))
        if not given.codes:
            raise MoimError(f"Column {column.name!r} holds no codes. Code some comments in it, or give a codebook.")
    aliases = {alias: code for code, each in enumerate(given.aliases) for alias in each}
    positions = {code.name: position for position, code in enumerate(given.codes)}
    coding = Coding(column.name, aliases | dict.fromkeys(given.other_aliases, NO_TOPIC) | positions)
    coding.read(column)  # a slip is told before the long work starts
    return replace(given, coding=coding)
