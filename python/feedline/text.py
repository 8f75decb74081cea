"""Stages for text."""

from feedline._methods.tokenizing import tokenize
from feedline._missing import module_getattr as _module_getattr

__all__ = ["tokenize"]

__getattr__ = _module_getattr(__name__)
