from django.apps import AppConfig

from . import _signals


class WipecastConfig(AppConfig):
    name = "wipecast.django"
    label = "wipecast"

    def ready(self) -> None:
        # Here, so that every process announces its writes, also one that never reads a cache.
        _signals.connect()
