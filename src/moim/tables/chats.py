"""KakaoTalk's exported chats, as a table with a row for each message."""

import polars as pl

from moim.tables.dates import read_days

_DAY = r"(?:\d{4}[년.] ?\d\d?[월.] ?\d\d?[일.]|[A-Z][a-z]+ \d\d?, \d{4})"
_TIME = r"(?:오[전후] )?\d\d?:\d\d(?:\s?[AP]M)?"
_MESSAGES = (
    rf"^(?<day>)\[(?<name>.+?)\] \[(?<time>{_TIME})\] ?(?<text>.*)$",  # Windows
    rf"^(?<day>{_DAY})(?: at|,)? (?<time>{_TIME}), (?<name>.+?) : ?(?<text>.*)$",  # Android and iOS
)
_NEW_DAY = rf"^(?:-{{5,}} )?(?:[A-Z][a-z]+day, )?({_DAY})(?: .요일)?(?: -{{5,}})?$"
_NOTICE = (
    rf"^{_DAY}(?: at|,)? {_TIME}(?:[,:] .*)?$|님[이을] (?:들어왔|나갔|초대했|초대하였|내보냈)습니다\.|"
    r"^채팅방 관리자가 메시지를 가렸습니다\.$|^메시지가 삭제되었습니다\.$| (?:joined|left) this chatroom\.$"
)
_ATTACHMENT = (
    r"^(사진|동영상|이모티콘|음성메시지|파일|삭제된 메시지|Photo|Video|Emoticon)(?: \d+장|: .+\.\w+|입니다\.)?$"
)
_OPENING = 30  # lines among which a chat has its title and its first message


def read_chat(lines: list[str]) -> tuple[pl.DataFrame, str] | None:
    """The messages and a note, if the lines are a chat. A line that is no message or notice continues the last one."""
    line = pl.col("line")
    opening = pl.Series(lines[:_OPENING], dtype=pl.String)
    titled = opening.head(3).str.contains("카카오톡 대화|KakaoTalk Chats|^저장한 날짜 ?:|^Date Saved ?:").any()
    counts = {form: (pl.Series(lines) if titled else opening).str.contains(form).sum() for form in _MESSAGES}
    form = max(counts, key=counts.__getitem__)
    if counts[form] < (1 if titled else max(2, len(opening) / 2)):
        return None
    frame = pl.DataFrame({"line": lines}).with_columns(line.str.extract_groups(form).struct.unnest())
    said, new_day = pl.col("name").is_not_null(), line.str.extract(_NEW_DAY)
    notice = ~said & line.str.contains(_NOTICE)
    notices = frame.select(notice.sum()).item()
    frame = (
        frame.with_columns(day=pl.coalesce(pl.col("day").replace("", None), new_day).forward_fill(), n=said.cum_sum())
        .filter(pl.col("n") > 0, ~notice, new_day.is_null())
        .group_by("n", maintain_order=True)
        .agg(pl.col("day", "time", "name").first(), pl.coalesce("text", "line").str.join("\n").str.strip_chars())
    )
    attachment = frame["text"].str.extract(_ATTACHMENT, 0)
    messages = {
        "날짜": read_days(frame["day"]).first,
        "시각": _times(frame["time"]),
        "이름": frame["name"],
        "내용": frame["text"].set(attachment.is_not_null(), None),
    }
    if attachment.count():  # the word 사진 stands for a picture, and would make a topic
        messages["첨부"] = attachment
    note = f"Read as a KakaoTalk chat of {frame.height:,} messages; the app's own lines ({notices:,}) were left out."
    return pl.DataFrame(messages), note


def _times(text: pl.Series) -> pl.Series:
    half = text.str.replace(r"^오전 (.*)", "${1} AM").str.replace(r"^오후 (.*)", "${1} PM")
    half = half.str.replace(r"\s?([AP]M)", " ${1}")
    return half.str.to_time("%I:%M %p", strict=False).fill_null(text.str.to_time("%H:%M", strict=False))
