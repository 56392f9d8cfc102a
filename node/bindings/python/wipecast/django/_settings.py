"""The WIPECAST setting, and the node and caches that are made from it on first use."""

import functools
import inspect
import os
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import models

from .. import Broadcaster, Cache
from .._arguments import timeout_seconds

_KEY_FIELDS = (models.IntegerField, models.CharField, models.TextField, models.UUIDField)
_DEFAULT_MAX_ENTRIES = 10_000
_DEFAULT_WAIT = 5


@dataclass(frozen=True)
class ModelSettings:
    entity: str
    verify: float
    options: dict[str, Any]


@dataclass(frozen=True)
class Settings:
    node_options: dict[str, Any]
    wait: float | None
    models: dict[Any, ModelSettings]


def _options(given: Mapping[str, Any], where: str, taker: Callable[..., object], own: set[str]) -> dict[str, Any]:
    """The keyword arguments for `taker`, which are written in capitals."""
    if not isinstance(given, Mapping):
        raise ImproperlyConfigured(f"{where} must be a dict, which may be empty")
    known = {name.upper() for name in inspect.signature(taker).parameters} - {"SELF", "NODE"} | own
    if unknown := given.keys() - known:
        raise ImproperlyConfigured(f"{where} has no setting {min(unknown)!r}; it takes {', '.join(sorted(known))}")
    return {name.lower(): value for name, value in given.items() if name not in own}


def _model_of(label: str) -> Any:
    try:
        model = apps.get_model(label)
    except (LookupError, ValueError) as error:
        raise ImproperlyConfigured(f"WIPECAST['MODELS'] names {label!r}: {error}") from None
    field = model._meta.pk
    while field.is_relation:
        field = field.target_field
    if not isinstance(field, _KEY_FIELDS):
        raise ImproperlyConfigured(f"{label} cannot be cached: its primary key is not an integer, a text or a UUID")
    return model


@functools.cache
def read() -> Settings:
    given = getattr(settings, "WIPECAST", {})
    if not isinstance(given.get("MODELS", {}), Mapping):
        raise ImproperlyConfigured("WIPECAST['MODELS'] must be a dict, such as {'shop.Product': {}}")
    if given.get("DURABLE"):
        raise ImproperlyConfigured("WIPECAST['DURABLE'] cannot be set: every process reads it, and only one can hold "
                                   "the name. Make a durable Broadcaster in a management command")
    by_model = {}
    for label, its in given.get("MODELS", {}).items():
        model = _model_of(label)
        options = _options(its, f"WIPECAST['MODELS'][{label!r}]", Cache.__init__, {"ENTITY", "VERIFY"})
        by_model[model] = ModelSettings(its.get("ENTITY", model._meta.db_table), its.get("VERIFY", 0),
                                        {"max_entries": _DEFAULT_MAX_ENTRIES, **options})
    return Settings(_options(given, "WIPECAST", Broadcaster.__init__, {"MODELS", "WAIT"}),
                    timeout_seconds(given.get("WAIT", _DEFAULT_WAIT)), by_model)


class _Made:
    lock = threading.RLock()
    node: Broadcaster | None = None
    caches: dict[Any, Cache[bytes | None]] = {}


def node() -> Broadcaster:
    """The process's node, for your own caches, listeners and announcements."""
    if _Made.node is None:
        with _Made.lock:
            _Made.node = _Made.node or Broadcaster(**read().node_options)
    return _Made.node


def cache_of(model: Any, equal: Callable[[bytes | None, bytes | None], bool]) -> Cache[bytes | None]:
    if model not in _Made.caches:
        its = read().models[model]
        # No lock is held while this waits for the broker. If two threads race, one's cache is dropped.
        cache: Cache[bytes | None] = Cache(node(), its.entity, **its.options)
        cache.verify(its.verify, equal)
        _Made.caches.setdefault(model, cache)
    return _Made.caches[model]


def forget() -> None:
    """For a test that overrides the setting."""
    read.cache_clear()
    old, _Made.node, _Made.caches = _Made.node, None, {}
    if old:
        old.close()


os.register_at_fork(after_in_child=lambda: setattr(_Made, "lock", threading.RLock()))
