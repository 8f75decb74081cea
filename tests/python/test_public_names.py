"""A public name can never be removed, so none may be public by accident."""

import importlib
import pkgutil

import pytest

import feedline as tf

PUBLIC = [
    importlib.import_module(name)
    for name in ("feedline", *(m.name for m in pkgutil.walk_packages(tf.__path__, "feedline.")))
    if "._" not in name
]


@pytest.mark.parametrize("module", PUBLIC, ids=lambda module: module.__name__)
def test_a_module_shows_only_what_it_lists(module):
    assert sorted(name for name in vars(module) if name[0] != "_") == sorted(module.__all__)


def test_no_function_goes_by_an_internal_name():
    """Python shows that name in `help`, and in the error for a wrong argument."""
    listed = {name: getattr(module, name) for module in PUBLIC for name in module.__all__}
    names = {each.__name__ for each in listed.values() if type(each).__name__ == "function"}
    assert names - set(listed) - set(dir(tf.data.Dataset)) == set()
