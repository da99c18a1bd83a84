"""Where the workflow's files are, and which code and libraries a result depends on."""

import hashlib
import platform
import re
from functools import cache
from importlib.metadata import version
from pathlib import Path

from difpipe.workflow.files import digest

VERSION = "0.2.0"
PACKAGE = Path(__file__).resolve().parents[1]
LIBRARIES = (
    "numpy",
    "scipy",
    "pandas",
    "pyarrow",
    "pydantic",
    "pyreadstat",
    "python-calamine",
    "charset-normalizer",
    "jinja2",
    "xlsxwriter",
    "python-docx",
)
BESIDE = ("rules", "scripts", "envs")
KINDS = {".py", ".smk", ".yaml", ".html", ".css", ".js"}
ROOT_MODULE = "difpipe/__init__.py"
# Parsing every module would take longer than a small run's jobs do. A test holds this to the parser.
IMPORT = re.compile(r"^ *(?:lazy )?(?:from|import) (difpipe[\w.]*)(?: import (\([^)]*\)|.*))?", re.MULTILINE)
CODE_CHANGED = "difpipe's code changed during the run. Run it again."


def workflow_root() -> Path:
    """The folder of the Snakefile: inside the package when installed, or the top of a checkout."""
    return PACKAGE if (PACKAGE / "Snakefile").exists() else PACKAGE.parents[1]


def snakefile() -> Path:
    return workflow_root() / "Snakefile"


def versions() -> dict[str, str]:
    found = {"difpipe": VERSION, "python": platform.python_version()}
    return found | {name: version(name) for name in LIBRARIES}


def source_hash() -> str:
    return CodeHashes().whole


class CodeHashes:
    """The package with its templates, the rules, the scripts and the conda environment, as they are now."""

    def __init__(self) -> None:
        folders = {"difpipe": PACKAGE} | {name: workflow_root() / name for name in BESIDE}
        self._texts = {
            f"{name}/{path.relative_to(folder).as_posix()}": path.read_bytes()
            for name, folder in folders.items()
            for path in sorted(folder.rglob("[!.]*"))
            if path.suffix in KINDS
        }
        self._hashes = {name: hashlib.sha256(text).hexdigest() for name, text in self._texts.items()}
        self.whole = digest(self._hashes)
        self.reachable_from, self._imports = cache(self._reachable_from), cache(self._imports_of)

    def files_of(self, script: str) -> set[str]:
        """A script, the modules that it can import, and the templates and assets of their packages."""
        found, waiting = set(), {script}
        while waiting:
            found |= waiting
            waiting = {name for file in waiting for name in self._imports(file)} - found
        packages = {tuple(name.split("/")[:2]) for name in found}
        data = [name for name in self._texts if not name.endswith(".py")]
        return found | {name for name in data if tuple(name.split("/")[:2]) in packages}

    def _reachable_from(self, script: str) -> str:
        return digest({name: self._hashes[name] for name in sorted(self.files_of(script))})

    def _imports_of(self, file: str) -> set[str]:
        """`import a.b.c` runs a, a.b and a.b.c. No stage uses the functions that `difpipe` itself loads."""
        found = set()
        for module, names in IMPORT.findall(self._texts[file].decode()) if file != ROOT_MODULE else []:
            parts = module.split(".")
            stems = ["/".join(parts[: k + 1]) for k in range(len(parts))]
            stems += [f"{stems[-1]}/{name}" for name in re.findall(r"\w+", names)]
            found |= {stem + end for stem in stems for end in (".py", "/__init__.py")}
        return found & self._texts.keys()
