"""Finds the saves and deletions that change a cached model's rows."""

from functools import partial
from typing import Any

from django.apps import apps
from django.core.signals import request_finished, setting_changed
from django.db import connections, models
from django.db.models.signals import post_delete, post_save

from . import _commits, _settings
from ._models import ModelCache

# With any other on_delete, Django changes the referring rows and sends no signal for them.
_LEAVE_ROWS_ALONE = (models.CASCADE, models.PROTECT, models.RESTRICT, models.DO_NOTHING)
_connected: list[tuple[Any, Any, Any]] = []


def _tables(model: Any) -> set[str]:
    """A proxy has the table of its model, and a child has those of its parents too."""
    return {each._meta.db_table for each in (model, *model._meta.get_parent_list())}


def _key_table(model: Any) -> str:
    """The table whose primary key is this model's."""
    field = model._meta.pk
    while field.is_relation and field.remote_field.parent_link:
        field = field.target_field
    return str(field.model._meta.db_table)


def _row_written(cache: ModelCache[Any], instance: Any, using: str, **_: object) -> None:
    cache.invalidate(cache._model._meta.pk.to_python(instance.pk), using=using)


def _rows_written(cache: ModelCache[Any], using: str, **_: object) -> None:
    cache.invalidate_all(using=using)


def _request_finished(**_: object) -> None:
    """If an earlier on_commit callback raised an exception, Django dropped ours."""
    for connection in connections.all():
        _commits.announce_committed(connection)


def _setting_changed(setting: str, **_: object) -> None:
    if setting == "WIPECAST":
        _settings.forget()
        connect()


def connect() -> None:
    """It names each sender, because a receiver for all of them would turn off every model's fast deletion."""
    while _connected:
        signal, receiver, sender = _connected.pop()
        signal.disconnect(receiver, sender)
    for model in _settings.read().models:
        cache = ModelCache(model)
        referred = {field.related_model._meta.db_table for field in model._meta.concrete_fields
                    if field.is_relation and field.remote_field.on_delete not in _LEAVE_ROWS_ALONE}
        for sender in apps.get_models():
            if _tables(sender) & _tables(model):
                same_keys = _key_table(sender) == _key_table(model)
                receiver = partial(_row_written, cache) if same_keys else partial(_rows_written, cache)
                _connected.extend([(post_save, receiver, sender), (post_delete, receiver, sender)])
            if _tables(sender) & referred:
                _connected.append((post_delete, partial(_rows_written, cache), sender))
    for signal, receiver, sender in _connected:
        signal.connect(receiver, sender, weak=False)
    request_finished.connect(_request_finished)
    setting_changed.connect(_setting_changed)
