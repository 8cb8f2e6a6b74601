"""Reads a service file: the command that starts a server, and the requests that make one step."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType, field

from leakmatrix.catalogue.specs import Service, ServiceRequest
from leakmatrix.catalogue.tables import convert, parse_toml
from leakmatrix.errors import UsageError

MOST_REQUESTS, MOST_CONCURRENCY = 1000, 32
SHELL_OPERATORS = {"|", "||", "&", "&&", ";", ">", ">>", "<", "2>&1"}
_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
# A line continued with a backslash, and the no-break space of a command that was pasted from a web page.
_SPACES = re.compile(r"\\\n|\xa0")
_MODULE = re.compile(r"([A-Za-z_][\w.]*)(:[\w.()]+)?", re.ASCII)


class _RequestTable(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, rename="kebab"):
    path: str
    method: str = ""
    headers: dict[str, str | int] = {}
    status: Annotated[int, Meta(ge=200, le=599)] | None = None
    json: Any | UnsetType = UNSET
    body: str | None = None
    body_file: str = ""


class _ServiceTable(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    command: str | tuple[str, ...]
    client: str | tuple[str, ...] | None = None
    dependencies: tuple[str, ...] = ()
    ready: str = ""
    concurrency: Annotated[int, Meta(ge=1, le=MOST_CONCURRENCY)] = 1
    requests: Annotated[tuple[_RequestTable, ...], Meta(max_length=MOST_REQUESTS)] = field(default=(), name="request")


def parse_service(text: str, where: str) -> tuple[Service, tuple[str, ...]]:
    """The service, and its dependencies."""
    document = parse_toml(text, where)
    if "command" not in document:
        advice = "`leakmatrix init --service` writes one to start from."
        raise UsageError(f"{where}: not a service file: it has no 'command' above its first table", advice)
    if isinstance(document.get("request"), dict):
        raise UsageError(f"{where}: write [[request]], with two pairs of brackets")
    table = convert(document, _ServiceTable, where)
    if table.client is None and not table.requests:
        advice = 'Add [[request]], with path = "/" under it, or a client = "COMMAND".'
        raise UsageError(f"{where}: it has no request to send", advice)
    if table.client is not None and (table.requests or table.concurrency > 1):
        raise UsageError(f"{where}: with a client, leave out [[request]] and concurrency")
    service = Service(
        command=_command(table.command, where),
        client=() if table.client is None else _command(table.client, f"{where}, client"),
        requests=tuple(_request(each, f"{where}, request {number}") for number, each in enumerate(table.requests, 1)),
        ready=table.ready and _path(table.ready, f"{where}, ready"),
        concurrency=table.concurrency,
    )
    return service, table.dependencies


def named_modules(service: Service) -> Iterator[str]:
    """The words of the commands that may name a module, as `app.main:api` does."""
    return (found[1] for word in (*service.command, *service.client) if (found := _MODULE.fullmatch(word)))


def _command(typed: str | tuple[str, ...], where: str) -> tuple[str, ...]:
    try:
        words = shlex.split(_SPACES.sub(" ", typed)) if isinstance(typed, str) else list(typed)
    except ValueError as error:
        raise UsageError(f"{where}: the command cannot be read: {str(error).lower()}") from error
    if not any(words[:1]) or any("\0" in word for word in words):
        raise UsageError(f"{where}: the command is empty, or has a NUL character in it")
    if isinstance(typed, str) and (operators := SHELL_OPERATORS.intersection(words)):
        advice = "If it needs one, write command = \"sh -c '...'\"."
        raise UsageError(f"{where}: the command has {min(operators)} in it, but it is not run by a shell", advice)
    return ("env", *words) if "=" in words[0] else tuple(words)


def _request(table: _RequestTable, where: str) -> ServiceRequest:
    has_json = table.json is not UNSET
    bodies = has_json + (table.body is not None) + bool(table.body_file)
    if bodies > 1:
        raise UsageError(f"{where}: give only one of json, body and body-file")
    method = table.method.strip().upper() or ("POST" if bodies else "GET")
    if not _TOKEN.fullmatch(method):
        raise UsageError(f"{where}: {table.method!r} is not an HTTP method")
    headers = {name: str(value).strip() for name, value in table.headers.items()}
    for name, value in headers.items():
        if not (_TOKEN.fullmatch(name) and value.isprintable()):
            raise UsageError(f"{where}: the header {name!r} has a character that HTTP does not allow")
    if has_json and "content-type" not in map(str.lower, headers):
        headers["Content-Type"] = "application/json"
    if Path(table.body_file).is_absolute() or ".." in Path(table.body_file).parts or "\0" in table.body_file:
        raise UsageError(f"{where}: body-file must be in the service file's folder, or below it")
    return ServiceRequest(
        method=method,
        path=_path(table.path, where),
        headers=tuple(headers.items()),
        status=table.status,
        body=msgspec.json.encode(table.json).decode() if has_json else table.body,
        body_file=table.body_file,
    )


def _path(typed: str, where: str) -> str:
    if not typed.strip().startswith("/"):
        advice = "Requests go only to the server that the command starts, so leave out any host."
        raise UsageError(f"{where}: the path {typed[:80]!r} does not start with /", advice)
    return "{n}".join(quote(part, safe="/?&=%:@!$'()*+,;[]") for part in typed.strip().split("{n}"))
