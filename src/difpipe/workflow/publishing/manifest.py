"""`manifest.json`: what says that a results folder is whole, and what it follows from."""

import hashlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from difpipe.core.errors import InputError
from difpipe.report.run import REPORT
from difpipe.workflow.files import digest, read_json, sha256, write_json
from difpipe.workflow.plan import Basis, Origin
from difpipe.workflow.publishing.notice import MARKED, places, without_banner
from difpipe.workflow.publishing.withholding import is_sealed, surely_differ, way_to

MANIFEST = "manifest.json"
FORMAT = 1


@dataclass(frozen=True)
class Manifest:
    """`outputs` gives each file's SHA-256.

    `config` is the config's path from the results folder, and `layers` and `overrides` what was laid over it.
    `computed_with` differs from the basis's versions when the jobs ran in an environment of their own.
    """

    basis: Basis
    run: str
    created: str
    config: str | None
    computed_with: dict[str, str]
    outputs: dict[str, str]
    summary: dict[str, Any]
    layers: list[str] = field(default_factory=list)
    overrides: dict[str, Any] = field(default_factory=dict)

    def made_from(self, origin: Origin, folder: Path) -> Manifest:
        config, *layers = [way_to(Path(file), folder, origin.apart) for file in origin.files] or [""]
        return replace(self, config=config or None, layers=layers, overrides=origin.shown_overrides)

    def write(self, path: Path) -> None:
        record = asdict(self)
        write_json(path, {"format": FORMAT, **record.pop("basis"), **record}, indent=1)

    def edited(self, folder: Path, name: str) -> list[Path]:
        return [path for path in places(folder / name) if _output_hash(path) != self.outputs.get(name)]

    def follows_from(self, basis: Basis) -> bool:
        return digest(vars(self.basis)) == digest(vars(basis))


def read_manifest(folder: Path) -> Manifest | None:
    path = folder / MANIFEST
    if not path.exists():
        return None
    record = read_json(path)
    try:
        if record.pop("format") == FORMAT:
            basis = Basis(**{part.name: record.pop(part.name) for part in fields(Basis)})
            return Manifest(basis, **record)
    except AttributeError, KeyError, TypeError:
        pass
    raise InputError(
        f"{path} is not the manifest of an analysis by this version of difpipe. "
        "Move that folder away, or set `output` to another."
    )


def _output_hash(path: Path) -> str:
    if path.name in (REPORT, MARKED[REPORT]):
        return hashlib.sha256(without_banner(path.read_bytes())).hexdigest()
    return sha256(path)


def differences(manifest: Manifest, today: Basis) -> list[str]:
    """How today's inputs, settings and software differ from those behind the results, in words."""
    then = manifest.basis
    found = []
    if then.cycle != today.cycle:
        found.append(f"the cycle is now {today.cycle} (was {then.cycle})")
    for path, content in today.inputs.items():
        if surely_differ(then.inputs.get(path), content):
            found.append(f"{path} has changed" if path in then.inputs else f"{path} is new")
    found += [f"{path} is no longer read" for path in then.inputs if path not in today.inputs]
    # Another release has other settings, and other defaults.
    if then.versions.get("difpipe") == today.versions.get("difpipe"):
        found += _changed_settings(then.settings, today.settings, "")
        found += ["difpipe's code has changed"] * (then.source != today.source)
    found += _changed_settings(then.versions, today.versions, "")
    if not found and not manifest.follows_from(today):
        found.append("the order of the settings or of the files has changed")
    return found


def _changed_settings(then: dict, today: dict, prefix: str) -> Iterator[str]:
    for key in then | today:
        old, new = then.get(key), today.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            yield from _changed_settings(old, new, f"{prefix}{key}.")
        elif not surely_differ(old, new):
            continue
        elif is_sealed(old) or is_sealed(new):
            yield f"{prefix}{key} has changed"
        elif old is None or new is None:
            yield f"{prefix}{key} is {'no longer' if new is None else 'now'} set"
        else:
            yield f"{prefix}{key} is now {_shown(new)} (was {_shown(old)})"


def _shown(value: object, most: int = 60) -> str:
    text = f"[{', '.join(map(str, value))}]" if isinstance(value, list) else str(value)
    return text if len(text) <= most else f"{text[:most]}…"
