"""What `Cache.cached` makes of a function."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import InvalidType

if TYPE_CHECKING:
    from ._cache import Cache


class CachedFunction(_native.Function):
    """The native base serves a call with one positional argument."""

    __qualname__: str

    def __init__(self, cache: Cache[Any], function: Callable[..., Any], signature: inspect.Signature) -> None:
        super().__init__(cache, function)
        functools.update_wrapper(self, function)
        self.__signature__ = signature

    def _call_by_name(self, /, *args: Any, **keywords: Any) -> Any:
        return self(*self.__signature__.bind(*args, **keywords).args)

    def __reduce__(self) -> str:
        """It is pickled by name, as a function is."""
        return self.__qualname__


def wrap(cache: Cache[Any], function: Callable[..., Any]) -> Callable[..., Any]:
    signature = inspect.signature(function)
    kinds = [parameter.kind for parameter in signature.parameters.values()]
    if kinds not in ([inspect.Parameter.POSITIONAL_ONLY], [inspect.Parameter.POSITIONAL_OR_KEYWORD]):
        raise InvalidType(f"a cached function takes the key and nothing else, and this one takes {signature}")
    if not inspect.iscoroutinefunction(function):
        return CachedFunction(cache, function, signature)

    @functools.wraps(function)
    async def cached(*args: Any, **keywords: Any) -> Any:
        if keywords or len(args) != 1:
            args = signature.bind(*args, **keywords).args
        return await cache.aget(args[0], function)

    return cached
