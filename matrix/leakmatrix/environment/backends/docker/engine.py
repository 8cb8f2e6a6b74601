"""The connection to a Docker engine, and what is ours in it."""

import fcntl
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import docker
import requests
import urllib3
from docker.errors import APIError, DockerException, NotFound

from leakmatrix.environment.cache.entries import CacheEntry, file_lock, scratch_entry
from leakmatrix.environment.solving.lock import digest
from leakmatrix.errors import LeakmatrixError
from leakmatrix.locations import cache_dir

REPOSITORY = "leakmatrix"
# Names the cache that made an image or container. Only that cache's file locks can tell whether it is in use.
OWNER_LABEL = "leakmatrix.cache"
RUN_LABEL = "leakmatrix.run"
FIRST_ANSWER_SECONDS = 10
BUSY_ANSWER_SECONDS = 600


class NoEngine(LeakmatrixError):
    """Docker cannot be used. It ends the run, and is never a cell's answer."""


def connect() -> docker.APIClient:
    try:
        engine = docker.from_env(timeout=FIRST_ANSWER_SECONDS).api
        engine.ping()
    except (DockerException, OSError) as error:
        if "Permission denied" in str(error):
            advice = "Add yourself to the docker group, or use --backend local."
            raise NoEngine("the Docker engine refuses this user", advice) from error
        raise NoEngine("no Docker engine answers", "Start one, or use --backend local.") from error
    engine.timeout = BUSY_ANSWER_SECONDS
    return engine


@contextmanager
def engine_errors() -> Iterator[None]:
    advice = "Finished cells are kept. When the engine is running again, run the same command with --resume."
    try:
        yield
    except APIError as error:
        raise NoEngine(f"the Docker engine refused a request: {error.explanation}", advice) from error
    except (DockerException, requests.RequestException, urllib3.exceptions.HTTPError, ConnectionError) as error:
        raise NoEngine("the Docker engine stopped answering", advice) from error


def owner() -> str:
    return digest(str(cache_dir()))


def find_image(engine: docker.APIClient, reference: str) -> dict[str, Any] | None:
    if not re.fullmatch(r"\w[\w.:/@-]*", reference, re.ASCII) or ".." in reference:
        return None
    with engine_errors():
        try:
            found: dict[str, Any] = engine.inspect_image(reference)  # type: ignore[no-untyped-call]
        except APIError as error:
            if error.is_client_error():
                return None
            raise
    return found


def key_of(tag: str) -> str:
    """Empty for a tag that we would not have given."""
    found = re.fullmatch(rf"{REPOSITORY}:((?:python[\d.]+-)?[0-9a-f]{{16}})", tag)
    return found[1] if found else ""


def remove_image(engine: docker.APIClient, entry: CacheEntry) -> bool:
    """Whether the entry can be forgotten. An image that another cache built is that cache's to remove."""
    tag = f"{REPOSITORY}:{entry.key}"
    image = find_image(engine, tag)
    if image and (image["Config"].get("Labels") or {}).get(OWNER_LABEL) == owner():
        with engine_errors():
            try:
                engine.remove_image(tag)
            except APIError:
                return False  # a container still uses it
    return True


def remove_container(engine: docker.APIClient, container: str) -> None:
    with suppress(NotFound):
        try:
            engine.remove_container(container, v=True, force=True)
        except APIError as error:
            if error.status_code != requests.codes.conflict:
                raise
            engine.wait(container, condition="removed", timeout=BUSY_ANSWER_SECONDS)


@contextmanager
def building_images() -> Iterator[None]:
    with file_lock(cache_dir() / "image-builds.lock", fcntl.LOCK_SH):
        yield


def remove_dead_runs(engine: docker.APIClient) -> None:
    """Containers and half-built images. A live run holds file locks on its own."""
    ours = f"{OWNER_LABEL}={owner()}"
    with engine_errors():
        for container in engine.containers(all=True, filters={"label": [ours, RUN_LABEL]}):
            run = container["Labels"][RUN_LABEL]
            if run.isalnum() and scratch_entry(run).remove():
                remove_container(engine, container["Id"])
        with file_lock(cache_dir() / "image-builds.lock", fcntl.LOCK_EX | fcntl.LOCK_NB) as no_build:
            for image in engine.images(filters={"label": ours, "dangling": True}) if no_build else []:
                with suppress(APIError):
                    engine.remove_image(image["Id"])
