"""Spare a process the libraries that another library imports for a feature that difpipe does not use."""

import sys
from collections.abc import Collection, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import LazyLoader


def defer(*modules: str) -> None:
    """These modules then load when they are first used or imported again, and not when first imported."""
    sys.meta_path.insert(0, _Deferring(modules))


class _Deferring:
    def __init__(self, modules: Collection[str]) -> None:
        self._modules = modules

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in self._modules else None
        if spec and spec.loader:
            spec.loader = LazyLoader(spec.loader)
        return spec
