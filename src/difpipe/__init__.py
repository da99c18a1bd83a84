"""Find test items that are unfair to a group of examinees."""

from typing import TYPE_CHECKING, Any

from difpipe.core.errors import DifWarning, InputError

if TYPE_CHECKING:
    from difpipe.api import mantel_haenszel, mimic, mimic_details, review

__all__ = ["DifWarning", "InputError", "mantel_haenszel", "mimic", "mimic_details", "review"]


def __getattr__(name: str) -> Any:
    # Every pipeline job imports this package, so the API and its libraries load on first use.
    if name in __all__:
        from difpipe import api

        return getattr(api, name)
    raise AttributeError(f"module 'difpipe' has no attribute {name!r}")
