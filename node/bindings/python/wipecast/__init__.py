"""Cache invalidation for a cluster, with no silent staleness."""

import importlib

try:
    importlib.import_module("._native", __name__)
except ModuleNotFoundError:
    raise
except ImportError as error:
    raise ImportError(f"wipecast needs ZeroMQ's library (on Debian and Ubuntu: apt install libzmq5): {error}") from None

from ._arguments import Key
from ._broadcaster import Broadcaster
from ._cache import Cache, CacheStats
from ._errors import Error, InvalidInput, InvalidType, Unavailable, UsageError
from ._events import Event, Failure, Freshness, Reset
from ._load import Load, current_load
from ._native import version as _version
from ._subscription import Subscription
from ._ticket import Receipt, Straggler, Ticket

__version__ = _version()
__all__ = [
    "Broadcaster", "Cache", "CacheStats", "Error", "Event", "Failure", "Freshness", "InvalidInput", "InvalidType",
    "Key", "Load", "Receipt", "Reset", "Straggler", "Subscription", "Ticket", "Unavailable", "UsageError",
    "current_load",
]
