"""The styles and scripts, as the one file holds them. A server can serve `STATIC` as it is."""

from pathlib import Path
from urllib.parse import quote

STATIC = Path(__file__).parent / "static"
# In the order in which they apply.
STYLES = ("base.css", "overview.css", "groups.css", "brief.css", "evidence.css", "print.css")


def style() -> str:
    return "".join((STATIC / name).read_text("utf-8") for name in STYLES)


def import_map() -> dict[str, dict[str, str]]:
    """Each module as a data URL called "moim/NAME.js". A data URL has no folder, so "./" becomes "moim/"."""
    sources = {path.name: path.read_text("utf-8").replace(' "./', ' "moim/') for path in sorted(STATIC.glob("*.js"))}
    urls = {name: "data:text/javascript," + quote(text, safe=" ,;:=(){}[]$/'`") for name, text in sources.items()}
    return {"imports": {f"moim/{name}": url for name, url in urls.items()}}
