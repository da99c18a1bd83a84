"""Spare a process the libraries that another library imports for a feature that difpipe does not use.

The standard library's LazyLoader will not do: it loads a module as soon as a second file imports it.
"""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def defer(*modules: str) -> None:
    """These modules, which must be installed, then load when they are first used."""
    sys.meta_path.insert(0, _Deferring(set(modules)))


class _Deferring(Loader):
    def __init__(self, modules: set[str]) -> None:
        self._modules = modules

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self._modules else None

    def exec_module(self, module: ModuleType) -> None:
        """Leave the module empty, as a stand-in that passes on to the real one."""
        name = module.__name__

        def of_real_module(attribute: str) -> Any:
            if name in self._modules:
                self._modules.remove(name)
                del sys.modules[name]
            return getattr(import_module(name), attribute)

        vars(module)["__getattr__"] = of_real_module
