from __future__ import annotations

import contextlib
import pickle
from collections.abc import Iterable
from typing import Any, Generic, TypeVar

from asgiref.sync import sync_to_async
from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from django.db import connections, router

from .. import Cache, CacheStats, Key, UsageError, current_load
from .._arguments import key_text, several
from . import _commits, _settings

M = TypeVar("M")


def _equal(cached: bytes | None, loaded: bytes | None) -> bool:
    return cached == loaded or bool(cached and loaded and pickle.loads(cached) == pickle.loads(loaded))


class ModelCache(Generic[M]):
    """What `cached` returns. It holds rows, and builds a new instance for each caller, who may change it."""

    def __init__(self, model: type[M]) -> None:
        self._model: Any = model
        self._columns = [field.attname for field in self._model._meta.concrete_fields]

    def get(self, pk: Key) -> M:
        """The instance with this primary key. Raises the model's DoesNotExist, which is cached too."""
        for instance in self.get_many([pk]).values():
            return instance
        raise self._model.DoesNotExist(f"{self._model._meta.object_name} matching query does not exist.")

    def get_many(self, pks: Iterable[Key]) -> dict[Any, M]:
        """As `in_bulk`: the instances that exist, by primary key. One query loads all that is missing."""
        keys = [self._key(pk) for pk in several(pks, "pks")]
        # A replica may trail the event, and its old row would then be cached.
        using = router.db_for_write(self._model)
        if _commits.in_transaction(connections[using]):
            # The transaction must see its own writes and its own snapshot, and nobody else may.
            with contextlib.suppress(UsageError):
                current_load().dont_store()
            rows = self._query(using, keys)
        else:
            # If an earlier on_commit callback raised an exception, or is reading now, ours has not run.
            _commits.announce_committed(connections[using])
            rows = self._cache().get_many(keys, lambda missing: self._load(using, missing))
        return {key: self._model.from_db(using, self._columns, pickle.loads(row)) for key, row in rows.items() if row}

    async def aget(self, pk: Key) -> M:
        instance: M = await sync_to_async(self.get)(pk)
        return instance

    async def aget_many(self, pks: Iterable[Key]) -> dict[Any, M]:
        instances: dict[Any, M] = await sync_to_async(self.get_many)(pks)
        return instances

    def invalidate(self, *pks: Key, using: str | None = None) -> None:
        """Call it after a write that sends no signal, such as `update()`. In a transaction it acts on commit."""
        self._announce([key_text(self._key(pk)) for pk in pks], using)

    def invalidate_all(self, *, using: str | None = None) -> None:
        """The same for every row."""
        self._announce([None], using)

    def stats(self) -> CacheStats:
        return self._cache().stats()

    def _announce(self, keys: list[str | None], using: str | None) -> None:
        entity = _settings.read().models[self._model].entity
        _commits.announce_on_commit(using or router.db_for_write(self._model), entity, keys)

    def _cache(self) -> Cache[bytes | None]:
        return _settings.cache_of(self._model, _equal)

    def _key(self, pk: Key) -> Key:
        """As the database gives it, so that "007" from a URL is evicted with 7."""
        key_text(pk)
        key: Key = self._model._meta.pk.to_python(pk)
        return key

    def _query(self, using: str, keys: list[Key]) -> dict[Key, bytes | None]:
        """Pickles, because a JSON field's value can be changed in place."""
        rows: dict[Key, bytes | None] = dict.fromkeys(keys)
        step = connections[using].features.max_query_params or len(keys) or 1
        for start in range(0, len(keys), step):
            found = self._model._base_manager.using(using).filter(pk__in=keys[start:start + step]).order_by()
            for pk, *row in found.values_list("pk", *self._columns):
                if isinstance(pk, str) and pk not in rows:
                    continue  # The collation matched another spelling, which no event for this row would evict.
                rows[pk] = pickle.dumps([bytes(value) if isinstance(value, memoryview) else value for value in row])
        return rows

    def _load(self, using: str, keys: list[Key]) -> dict[Key, bytes | None]:
        rows = self._query(using, keys)
        for key in keys:
            current_load().of(key).bytes(len(rows[key] or b""))
        return rows


def cached(model: type[M]) -> ModelCache[M]:
    """The cache of a model that WIPECAST["MODELS"] names."""
    if not apps.is_installed("wipecast.django"):
        raise ImproperlyConfigured("add 'wipecast.django' to INSTALLED_APPS, or no write would be announced")
    if model not in _settings.read().models:
        raise ImproperlyConfigured(f"add {model.__name__} to WIPECAST['MODELS'], or no write would be announced")
    return ModelCache(model)
