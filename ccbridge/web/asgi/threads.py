"""Calls the services from async code outside Django's request cycle."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from anyio import to_thread
from django.db import connections

P = ParamSpec("P")
T = TypeVar("T")


async def in_thread(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Runs `function` in a pool thread, and closes that thread's database connections afterwards."""

    def call() -> T:
        try:
            return function(*args, **kwargs)
        finally:
            connections.close_all()

    return await to_thread.run_sync(call)
