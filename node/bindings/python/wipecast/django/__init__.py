"""Caches models by primary key, and invalidates them on commit. Add "wipecast.django" to INSTALLED_APPS."""

from ._models import ModelCache, cached
from ._settings import node

__all__ = ["ModelCache", "cached", "node"]
