"""Find test items that are unfair to a group of examinees."""

# Every pipeline job imports this package, so the API and its libraries load on first use.
from difpipe.core.errors import DifWarning, InputError
lazy from difpipe.api import mantel_haenszel, mimic, mimic_details, review

__all__ = ["DifWarning", "InputError", "mantel_haenszel", "mimic", "mimic_details", "review"]
