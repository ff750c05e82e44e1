import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from moim.core.errors import MoimError
from moim.features.text.models import ENGLISH_MODEL, load_reader


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Points the hub's client, with an empty cache and little patience, at a port of this machine."""
    import huggingface_hub

    def point_at(port):
        url = f"http://127.0.0.1:{port}"
        monkeypatch.setattr(huggingface_hub, "hf_hub_url", lambda *_, **__: url)
        monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *_, **__: pytest.fail("this would retry"))
        for name, value in {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_ETAG_TIMEOUT": 0.3, "HF_HUB_OFFLINE": False}.items():
            monkeypatch.setattr(huggingface_hub.constants, name, value)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    huggingface_hub.close_session()
    yield point_at
    huggingface_hub.close_session()


@pytest.fixture
def silent_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


def test_a_network_that_never_answers_is_asked_once(hub, silent_port):
    hub(silent_port)
    with pytest.raises(MoimError, match=r"Timeout.*--model none"):
        load_reader.__wrapped__(ENGLISH_MODEL)


def test_so_is_a_silent_store_behind_a_hub_that_answers(hub, silent_port):
    class Redirect(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(302)
            self.send_header("Location", f"http://127.0.0.1:{silent_port}")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Redirect) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        hub(server.server_port)
        with pytest.raises(MoimError, match=r"Timeout.*--model none"):
            load_reader.__wrapped__(ENGLISH_MODEL)


def test_a_timeout_of_years_still_lets_the_hub_be_asked(hub, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as closed:
        hub(closed.getsockname()[1])
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    with pytest.raises(MoimError, match="ConnectError"):
        load_reader.__wrapped__(ENGLISH_MODEL)
