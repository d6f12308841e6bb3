"""The MCP SDK defines hundreds of pydantic models, of which a process uses a few."""

from importlib import import_module
from types import ModuleType

from pydantic import BaseModel, RootModel


def import_with_deferred_models(name: str) -> ModuleType:
    """Imports a module so that each of its models is built on first use, which saves several MB."""
    configs = (BaseModel.model_config, RootModel.model_config)
    for config in configs:
        config["defer_build"] = True
    try:
        return import_module(name)
    finally:
        for config in configs:
            config.pop("defer_build", None)
