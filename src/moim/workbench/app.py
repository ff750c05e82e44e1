"""The server's routes. Each reads its request and hands it to the bench, a desk or a reading."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp

from moim.core.errors import MoimError, explained
from moim.report.words import LANGUAGES
from moim.workbench import pages
from moim.workbench.bench import Bench, Missing
from moim.workbench.desk import Desk, Stale
from moim.workbench.downloads import write_download
from moim.workbench.guard import Guard
from moim.workbench.overview import overview
from moim.workbench.reading import Query, Reading
from moim.workbench.uploads import TooLarge
from moim.workbench.words import translated

_MAX_JSON = 4_000_000  # bytes: a lasso over a full map, many times over
_STATUS: dict[type, int] = {Missing: 404, Stale: 409, TooLarge: 413}
# Not left to `mimetypes`, which on Windows reads a registry that often calls scripts plain text.
_TYPES = {".js": "text/javascript", ".css": "text/css"}


class Call:
    """A request, with what most routes want of it."""

    def __init__(self, request: Request) -> None:
        self.bench: Bench = request.app.state.bench
        self.root: str = request.app.state.root
        self.path, self.query = request.path_params, request.query_params
        self.body: dict[str, Any] = {}
        korean = request.headers.get("accept-language", "").startswith("ko")
        self.lang = self.bench.lang or ("ko" if korean else "en")
        self.level = self.query.get("level")

    @property
    def desk(self) -> Desk:
        return self.bench.desk(self.path["name"])

    def reading(self) -> tuple[Reading, str]:
        """And the key of its revision."""
        revision = (desk := self.desk).current()
        return desk.reading(revision, self.level), revision.key

    def asked(self) -> Query:
        """The comments that the address describes."""
        query = self.query
        return Query(
            topic=int(query["topic"]) if query.get("topic") else None,
            file=int(query["file"]) if query.get("file") else None,
            rows=self.desk.selected(query["rows"]) if query.get("rows") else None,
            **{key: query[key] for key in ("search", "tone", "order") if key in query},
            corrected=bool(query.get("corrected")),
        )

    def page(self, template: str, **values: Any) -> Response:
        return HTMLResponse(pages.render(template, root=self.root, lang=self.lang, **values))


def start(call: Call, error: str = "") -> Response:
    shelf = call.bench.shelf
    return call.page("start.html", listing=shelf.listing(), home=shelf.home, error=error)


def static(call: Call) -> Response:
    if (path := pages.STATIC.get(call.path["file"])) is None:
        raise HTTPException(404)
    return Response(path.read_bytes(), media_type=_TYPES[path.suffix])


def set_language(call: Call) -> Any:
    call.bench.lang = LANGUAGES[LANGUAGES.index(call.body["lang"])]
    return {}


async def upload(request: Request, call: Call) -> Any:
    size = int(request.headers.get("content-length", 0))
    return {"name": await call.bench.uploads.store(call.path["batch"], call.query["name"], request.stream(), size)}


def preview(call: Call) -> Any:
    found = call.bench.preview(call.body)
    return found | {"notes": [translated(note, call.lang) for note in found["notes"]]}


def job(call: Call) -> Any:
    if (job := call.bench.job) is None:
        return {"state": "none"}
    told = {key: [translated(line, call.lang) for line in getattr(job, key)] for key in ("stages", "notices")}
    facts = {"call": job.call, "name": job.folder.name, "seconds": job.seconds}
    return {"state": job.state, "error": translated(job.error, call.lang)} | told | facts


def start_job(call: Call) -> Any:
    call.bench.start(call.body, call.lang)
    return job(call)


def cancel_job(call: Call) -> Any:
    if call.bench.job:
        call.bench.job.cancel()
    return job(call)


def desk_page(call: Call) -> Response:
    run = call.desk.current().result.drafted
    return call.page("desk.html", name=call.path["name"], has_text=run.corpus is not None)


def report_page(call: Call) -> Response:
    revision = (desk := call.desk).current()
    if (key := (revision.level(call.level), call.lang)) not in revision.reports:
        with desk.using(revision, call.level) as result:
            name = call.path["name"]
            revision.reports[key] = pages.report(
                result, root=call.root, lang=call.lang, name=name, revision=revision.key
            )
    return HTMLResponse(revision.reports[key])


def state(call: Call) -> Any:
    return overview(*call.reading(), call.lang)


def folder(call: Call) -> Any:
    return {"path": str(call.desk.folder), "behind": call.desk.is_behind(), "changed": call.desk.changed_in_excel()}


def comments(call: Call) -> Any:
    reading, revision = call.reading()
    if call.query.get("revision", revision) != revision:  # its topic's number may mean another now, or none
        raise Stale
    kept = [int(row) for row in call.query["keep"].split(",")] if call.query.get("keep") else None
    return reading.page(call.asked(), start=int(call.query.get("start", 0)), kept=kept)


def words(call: Call) -> Any:
    reading, _ = call.reading()
    return reading.telling(reading.find(call.asked()))


def review(call: Call) -> Any:
    with call.desk.using(call.desk.current(), call.level) as result:
        return result.to_review(int(call.query.get("n", 50))).to_dicts()


def row(call: Call) -> Any:
    reading, _ = call.reading()
    return reading.shown(np.array([call.path["row"]]))[0] | {"likely": reading.likely(call.path["row"])}


def lasso(call: Call) -> Any:
    reading, _ = call.reading()
    return {"rows": call.desk.select(reading.around(call.body["inside"], call.body["outside"], call.body["view"]))}


def edit(call: Call) -> Any:
    desk, arguments = call.desk, dict(call.body["arguments"])
    call.bench.check_idle(desk.folder)
    if arguments.get("rows") == "listed":  # by the address, on every page
        reading, revision = call.reading()
        if revision != call.body["revision"]:
            raise Stale
        arguments["rows"] = reading.find(call.asked()).tolist()
    changed = desk.edit(call.body["action"], arguments, seen=call.body["revision"], level=call.level)
    followers = desk.followers(changed, arguments.get("rows") or [])
    return {"state": state(call), "n_followers": len(followers), "followers": desk.select(followers)}


def download(call: Call) -> Response:
    """Made now, from the saved edits, so it is never older than the page."""
    desk = call.desk
    with desk.using(desk.current(), call.level) as result, tempfile.TemporaryDirectory(dir=call.bench.scratch) as place:
        path = write_download(result, call.path["file"], Path(place), call.lang)
        headers = {"content-disposition": f'attachment; filename="{path.name}"'}
        return Response(path.read_bytes(), media_type="application/octet-stream", headers=headers)


async def _body(request: Request) -> dict[str, Any]:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MAX_JSON:
            raise HTTPException(413)
    return dict(json.loads(body or "{}"))


def _json(value: object, status: int = 200) -> Response:
    return Response(json.dumps(value, allow_nan=False), status, media_type="application/json")


def _route(method: str, path: str, handler: Callable[..., Any]) -> Route:
    """A mistake becomes a message: on the start page if a page was asked for, and otherwise as JSON."""

    async def endpoint(request: Request) -> Response:
        call = Call(request)
        try:
            if handler is upload:
                answer = await upload(request, call)
            else:
                call.body = await _body(request)
                answer = await run_in_threadpool(handler, call)
            return answer if isinstance(answer, Response) else _json(answer)
        except (MoimError, OSError, MemoryError) as error:
            message, status = translated(explained(error), call.lang), _STATUS.get(type(error), 400)
        except (LookupError, TypeError, ValueError, OverflowError, ClientDisconnect) as error:
            message, status = translated(f"The request was not understood ({error!r:.200}).", call.lang), 400
        if handler not in (desk_page, report_page):
            return _json({"error": message}, status)
        (response := start(call, message)).status_code = status
        return response

    return Route(path, endpoint, methods=[method])


def application(bench: Bench, *, token: str, port: int) -> ASGIApp:
    results = [
        _route("GET", "/", desk_page),
        _route("GET", "/report", report_page),
        *(_route("GET", f"/{each.__name__}", each) for each in (state, folder, comments, words, review)),
        _route("GET", "/rows/{row:int}", row),
        _route("GET", "/files/{file}", download),
        _route("POST", "/lasso", lasso),
        _route("POST", "/edits", edit),
    ]
    routes = [
        _route("GET", "/", start),
        _route("GET", "/static/{file:path}", static),
        _route("PUT", "/language", set_language),
        _route("PUT", "/uploads/{batch:int}", upload),
        _route("POST", "/preview", preview),
        *(_route(method, "/job", each) for method, each in (("GET", job), ("POST", start_job), ("DELETE", cancel_job))),
        Mount("/results/{name}", routes=results),
    ]
    app = Starlette(routes=[Mount(f"/{token}", routes=routes)])
    app.state.bench, app.state.root = bench, f"/{token}/"
    return Guard(app, token, port)
