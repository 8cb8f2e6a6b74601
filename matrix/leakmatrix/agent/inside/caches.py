"""Containers that declare how large they can get."""

import collections
import functools

MYPY = False
if MYPY:
    from typing import Any

LRU_CACHE = type(functools.lru_cache()(len)) if hasattr(functools, "lru_cache") else None
is_cache_type = {}  # type: dict[type, bool]


def may_be_cache(kind):
    # type: (type) -> bool
    if kind not in is_cache_type:
        names = {name for base in kind.__mro__ for name in ("maxsize", "currsize") if name in vars(base)}
        is_cache_type[kind] = kind is LRU_CACHE or issubclass(kind, collections.deque) or len(names) == 2
    return is_cache_type[kind]


def fill_of(item):
    # type: (Any) -> tuple[float, float] | None
    """Its size and its limit: for `lru_cache`, `deque(maxlen)`, and cachetools' `currsize` and `maxsize`."""
    try:
        if type(item) is LRU_CACHE:
            size, limit = item.cache_info().currsize, item.cache_info().maxsize
        elif isinstance(item, collections.deque):
            size, limit = len(item), item.maxlen
        else:
            size, limit = item.currsize, item.maxsize
        return (float(size), float(limit)) if limit and limit < float("inf") else None
    except Exception:
        return None


def is_storage(item, cache):
    # type: (Any, Any) -> bool
    """Whether `item` is a part of the cache itself, and not something that the cache holds."""
    if item is cache or type(item).__module__ == type(cache).__module__ == "cachetools":
        return True
    if isinstance(cache, collections.deque) or not isinstance(item, dict):
        return False
    return bool(len(item) == (cache.cache_info().currsize if type(cache) is LRU_CACHE else len(cache)))


def empty(cache):
    # type: (Any) -> None
    (cache.cache_clear if type(cache) is LRU_CACHE else cache.clear)()
