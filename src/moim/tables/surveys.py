"""The headers of survey tools, which take several rows."""

import re
from collections import Counter

from moim.tables import words

_QUALTRICS = {"startdate", "enddate", "responseid", "recordeddate", "ipaddress", "progress", "finished"}
_MONKEY_PARTS = ("Response", "Open-Ended Response", "응답", "주관식 응답", "개방형 응답")


def survey_header(rows: list[dict[int, str]]) -> tuple[dict[int, str], int] | None:
    """Each column's question, and how many rows the header takes, if these rows of filled cells start with one."""
    upper, lower, third = (rows[i] if i < len(rows) else {} for i in range(3))
    if not (upper and lower):
        return None
    codes, questions = ({words.key(cell).replace(" ", "") for cell in row.values()} for row in (upper, lower))
    imported = bool(third) and all(re.match(r"""\{["']ImportId""", cell) for cell in third.values())
    if imported or (lower != upper and len(codes & questions & _QUALTRICS) >= 2):
        counts = Counter(lower.values())
        repeated = {j: f"{text} - {upper.get(j, j + 1)}" for j, text in lower.items() if counts[text] > 1}
        return _on_one_line(upper | lower | repeated), 2 + imported
    # SurveyMonkey names a question once, over a column for each of its options, and nothing under the respondent.
    ids = [
        j for j, cell in upper.items() if j not in lower and re.fullmatch(r"respondent ?id|응답자 ?id", words.key(cell))
    ]
    respondents = 0 in ids or (ids and any(part in _MONKEY_PARTS for part in lower.values()))
    if respondents or (0 not in lower and "Open-Ended Response" in lower.values()):
        names, question = {}, ""
        for j in sorted(upper | lower):
            question, part = upper.get(j, question), lower.get(j, "")
            names[j] = f"{question} - {part}" if part and part not in _MONKEY_PARTS else question
        return _on_one_line(names), 2
    return None


def _on_one_line(names: dict[int, str]) -> dict[int, str]:
    return {j: " ".join(name.split()) for j, name in names.items()}
