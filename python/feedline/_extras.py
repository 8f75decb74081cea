"""Imports the optional packages, with errors that say how to install them."""

import importlib
from types import ModuleType


def install_command(extra: str) -> str:
    return f"pip install 'feedline[{extra}]'"


def import_extra(module: str, extra: str, need: str, advice: str = "") -> ModuleType:
    """Its ImportError opens with `need`, which says what needs which package."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(f"{need} ({error}): {install_command(extra)}{advice}") from error
