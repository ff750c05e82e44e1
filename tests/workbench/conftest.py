import json
import shutil
import threading
from http.client import HTTPConnection
from urllib.parse import quote, urlencode, urlsplit

import numpy as np
import polars as pl
import pytest

import moim
from moim.workbench.server import workbench

MARKUP = """</script><img class='planted' src=x onerror="alert(1)">{n}"""
PHONE = "010-2345-6789"


def next_month(comments):
    """Some known comments, a new theme, and one comment with markup and a phone number."""
    rng = np.random.default_rng(1)
    parts = (
        ["새 로고", "바뀐 로고", "로고 아이콘"],
        ["디자인이", "색깔이", "모양이"],
        ["촌스러워요", "이상해요", "별로예요", "못생겼어요"],
    )
    texts = [*comments["의견"][1::4], *(" ".join(map(rng.choice, parts)) for _ in range(60))]
    texts.append(f"😀 환불이 늦어요. 연락처 {PHONE} {MARKUP}")
    return pl.DataFrame({"작성일": "2026-12-24", "채널": "앱", "평점": 2, "의견": texts})


@pytest.fixture(scope="session")
def _written(_fits, comments, tmp_path_factory):
    """Folders of results: the demo's comments, the same with a second month, and a table."""
    (makers, made), home = _fits, tmp_path_factory.mktemp("written")
    for kind, name in [("korean", "shop"), ("table", "table")]:
        made[kind] = made.get(kind) or makers[kind]()
        made[kind].write(home / name, "csv")
    moim.append(shutil.copytree(home / "shop", home / "months"), next_month(comments))
    return home


class Server:
    """A real server on a copy of the results, and a plain client for it."""

    def __init__(self, url, home):
        self.url, self.home, self.parts = url, home, urlsplit(url)

    def send(self, method, path, body=None, headers=(), **query):
        """`path` follows the token, unless it starts with a slash. Returns the response, with its `body` read."""
        target = quote(path if path.startswith("/") else self.parts.path + path, safe="/%")
        connection = HTTPConnection(self.parts.netloc)
        try:
            sent = json.dumps(body) if isinstance(body, dict) else body
            connection.request(method, f"{target}?{urlencode(query)}", sent, dict(headers))
            response = connection.getresponse()
            response.body = response.read()
        finally:
            connection.close()
        is_json = response.getheader("content-type") == "application/json"
        response.json = json.loads(response.body) if is_json else None
        return response

    def get(self, path, **query):
        response = self.send("GET", path, **query)
        assert response.status == 200, response.body
        return response.body if response.json is None else response.json

    def edit(self, name, action, revision=None, query=(), /, **arguments):
        revision = revision or self.get(f"results/{name}/state")["revision"]
        body = {"action": action, "arguments": arguments, "revision": revision}
        return self.send("POST", f"results/{name}/edits", body, **dict(query))

    def saved(self, name):
        return moim.open(self.home / name)


@pytest.fixture
def home(_written, tmp_path):
    return shutil.copytree(_written, tmp_path / "home")


@pytest.fixture
def connect():
    return Server


@pytest.fixture
def server(home):
    with workbench(home) as opened:
        (thread := threading.Thread(target=opened.serve)).start()
        served = Server(opened.url, home)
        served.bench = opened.bench
        yield served
        opened.server.should_exit = opened.server.force_exit = True
        thread.join()


@pytest.fixture
def month(comments):
    return next_month(comments)


@pytest.fixture
def visit(browser, server):
    """Opens a path in a new tab. The test fails on a script's error, a dialog, or a request to anywhere else."""
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    context, faults = browser.new_context(viewport={"width": 1280, "height": 800}, locale="en-US"), []
    context.set_default_timeout(60_000)

    def open_tab(path):
        page = context.new_page()
        own = (f"http://{server.parts.netloc}/", "data:", "blob:", "about:")
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.on("console", lambda message: "Security" in message.text and faults.append(message.text))
        for event in ("pageerror", "dialog"):
            page.on(event, lambda fault: faults.append(str(fault)))
        page.goto(server.url + path)
        return page

    yield open_tab
    context.close()
    # Firefox also reports a refusal that the page has shown as a message.
    assert [fault for fault in faults if "changed elsewhere" not in fault] == []
