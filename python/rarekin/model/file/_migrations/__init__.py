"""Bringing the tree of an older file up to date. No other code knows that older versions exist.

Each version has a module whose `upgrade` turns its tree into that of the next version.
"""

from importlib import import_module
from typing import Any

from rarekin.model.file._archive import FORMAT_VERSION


def migrate(tree: Any, version: int) -> Any:
    for older in range(version, FORMAT_VERSION):
        tree = import_module(f"{__name__}._version_{older}").upgrade(tree)
    return tree
