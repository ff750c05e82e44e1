"""Lets in only the user's own browser: other users and web pages can reach a loopback port too."""

import secrets
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# The report's bars are sized by style attributes. No script runs but the package's own files.
_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; connect-src 'self'; img-src data:; "
    "style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "cache-control": "no-store",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}
_REFUSAL = "Use the whole address that moim open printed.\nmoim open 명령이 알려 준 주소를 그대로 쓰세요.\n"


@dataclass(frozen=True)
class Guard:
    """The token is the first part of every path. A cookie would also go to every other port of this machine."""

    app: ASGIApp
    token: str
    port: int

    def _admits(self, scope: Scope) -> bool:
        headers, hosts = Headers(scope=scope), (f"127.0.0.1:{self.port}", f"localhost:{self.port}")
        given = scope["path"].removeprefix("/").partition("/")[0]
        return (
            secrets.compare_digest(given.encode(errors="replace"), self.token.encode())
            and headers.get("host") in hosts
            and headers.get("origin") in (None, f"http://{headers['host']}")
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self.app if self._admits(scope) else PlainTextResponse(_REFUSAL, 403))(scope, receive, with_headers)
