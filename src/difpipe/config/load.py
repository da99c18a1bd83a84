"""Read a config file, and say in the user's terms what is wrong with it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from difpipe.config.base import unknown_keys
from difpipe.config.model import ONLY_TEST, Analysis, Config, Cycle
from difpipe.core.errors import InputError

MOST_FAULTS = 8
NULL_IS_A_VALUE = [("classes", "c_test")]
# YAML 1.1 would read the label NO as false, the code 010 as 8, and the cycle 2027-03-01 as a date.
PLAIN_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]*)",
    "float": r"[-+]?[0-9]*\.[0-9]+([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}


class _Loader(yaml.SafeLoader):
    """Keys are always text, and one given twice is refused: YAML would silently keep the last."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        None: [(f"tag:yaml.org,2002:{tag}", re.compile(f"({form})$")) for tag, form in PLAIN_SCALARS.items()]
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, value in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise yaml.MarkedYAMLError(None, None, f"'{key.value}' is given twice", key.start_mark)
                seen.add(key.value)
                key.tag = "tag:yaml.org,2002:str"
                if key.value == "cycle" and isinstance(value, yaml.ScalarNode):
                    value.tag = key.tag  # 2027.10 is not the cycle 2027.1.
                if key.value in ("groups", "include", "exclude"):
                    _keep_final_zeros(value)
        return node


def _keep_final_zeros(node: yaml.Node) -> None:
    """The label 1.10 is not 1.1."""
    if not isinstance(node, yaml.ScalarNode):
        for child in node.value:
            _keep_final_zeros(child[1] if isinstance(child, tuple) else child)
    elif re.fullmatch(r"\d*\.\d*[1-9]0+", node.value):
        node.tag = "tag:yaml.org,2002:str"


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = yaml.load(file, _Loader)
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Name a config file; `difpipe init` drafts one."
        ) from error
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: {error.problem}. {_yaml_remedy(error)}") from error
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not text in UTF-8. Name a config file, saved as UTF-8.") from error
    if not isinstance(content, dict):
        raise InputError(f"{path} holds no settings. Name a config file; `difpipe init` drafts one.")
    return content


def _yaml_remedy(error: yaml.MarkedYAMLError) -> str:
    text = f"{error.context} {error.problem}"
    if "given twice" in text:
        return "Join the two."
    if "alias" in text:
        return 'Put a pattern that starts with * in quotes: "*.csv".'
    if "'\\t'" in text:
        return "Indent with spaces, not tabs."
    if "escape" in text:
        return "Write paths with / in place of \\."
    return "Check the indentation, brackets and quotes there and on the line above."


def validate[Model: BaseModel](model: type[Model], settings: Any, source: object) -> Model:
    """`source` starts the message: the file, and the test if there is one."""
    try:
        return model.model_validate(settings)
    except ValidationError as error:
        faults = list(dict.fromkeys(_describe(fault, settings) for fault in error.errors()))
        separator = " " if len(faults) == 1 else "\n  "
        raise InputError(separator.join([f"{source}:", *faults[:MOST_FAULTS]])) from error


def _describe(fault: ErrorDetails, settings: Any) -> str:
    # The location also names the branches of unions that were tried, which the user never wrote.
    keys = []
    for key in fault["loc"]:
        if isinstance(settings, dict) and key in settings:
            keys.append(str(key))
            settings = settings[key]
    if fault["type"] == "missing" and isinstance(fault["loc"][-1], str):
        return f"{'.'.join([*keys, fault['loc'][-1]])} is required. Add it."
    message = fault["msg"].removeprefix("Value error, ")
    if fault["type"] in ("model_type", "dataclass_type", "dict_type"):
        message = "Input should be settings of the form `key: value`"
    if fault["type"] == "tuple_type":
        message = "Input should be a list in [brackets]"
    if message.startswith("Input should"):
        message = f"{fault['input']!r:.60} {message.removeprefix('Input ')}"
    return ": ".join(filter(None, [".".join(keys), message if message[-1] in ".?" else f"{message}."]))


@dataclass(frozen=True)
class GivenConfig:
    """Settings that are not checked yet, and where they came from. Their paths start from `folder`."""

    settings: Mapping[str, Any]
    folder: Path
    path: Path | None = None
    layers: Sequence[Path] = ()
    overrides: Mapping[str, Any] = field(default_factory=dict)

    @property
    def place(self) -> Path | None:
        """The first file's full path."""
        return self.path and self.folder.resolve() / self.path.name

    @property
    def named(self) -> bool:
        return "cycle" in self.settings


def load_config(path: Path, layers: Sequence[Path] = (), overrides: Mapping[str, Any] = {}) -> Config:
    return parse_config(read_config(path, layers, overrides))


def read_config(path: Path, layers: Sequence[Path] = (), overrides: Mapping[str, Any] = {}) -> GivenConfig:
    """A config file's settings, with further files and then single settings laid over them."""
    merged = read_yaml(path)
    for layer in filter(None, [*map(read_yaml, layers), overrides]):
        merged = overlay(merged, layer)
    if layers and "cycle" not in merged:
        # The first file's name would be the default, and it is often shared between cycles.
        raise InputError("With several config files, one of them must set `cycle`. Add it.")
    return GivenConfig(merged, path.absolute().parent, path, layers, overrides)


def parse_config(given: GivenConfig) -> Config:
    settings, path = given.settings, given.path
    source = path or "The config"
    if fault := unknown_keys(settings, [*Cycle.model_fields, *Analysis.model_fields, "tests"]):
        hint = " This looks like a study, which `difpipe study` runs." if "study" in settings else ""
        raise InputError(f"{source}: {fault}{hint}")
    cycle = parse_cycle(settings, path)
    shared = {key: settings[key] for key in settings if key in Analysis.model_fields}
    by_test = settings.get("tests") or {}
    if not isinstance(by_test, dict) or not all(isinstance(v or {}, dict) for v in by_test.values()):
        raise InputError(
            f"{source}: tests must give each test's name with its settings, as `math_8: {{...}}`."
        )
    tests = {
        str(name): validate(Analysis, override(shared, own or {}), f"{source}, test {name}")
        for name, own in by_test.items()
    } or {ONLY_TEST: validate(Analysis, override(shared, {}), source)}
    layers = tuple(layer.resolve() for layer in given.layers)
    return Config(
        given.folder.resolve(), given.place, cycle, tests, given.named, layers, dict(given.overrides)
    )


def parse_cycle(settings: Mapping[str, Any], path: Path | None) -> Cycle:
    """spring.yaml and autumn.yaml are different cycles even if neither says so."""
    named = {"cycle": path.stem} if path and path.stem != "config" else {}
    given = {key: settings[key] for key in settings if key in Cycle.model_fields}
    if isinstance(given.get("cycle"), float):
        raise InputError(
            f"The cycle's name was read as the number {given['cycle']}, which loses any final zeros. "
            "Give it in a config file."
        )
    return validate(Cycle, named | given, path or "The config")


def overlay(earlier: Mapping[str, Any], later: Mapping[str, Any]) -> dict[str, Any]:
    """Lay one config over another. A test that both name keeps the settings that the later one leaves out."""
    merged = override(earlier, later)
    if isinstance(earlier.get("tests"), dict) and isinstance(later.get("tests"), dict):
        for name, own in later["tests"].items():
            before = earlier["tests"].get(name)
            if isinstance(before, dict) and isinstance(own, dict):
                # Nulls stay, because they have yet to remove the shared settings.
                both = [
                    key for key in own if isinstance(own[key], dict) and isinstance(before.get(key), dict)
                ]
                merged["tests"][name] = before | own | {key: before[key] | own[key] for key in both}
    return merged


def override(shared: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """A test's settings replace the shared ones key by key within each section, and null removes one."""
    merged = {**shared, **own}
    for name, section in own.items():
        if isinstance(section, dict) and isinstance(shared.get(name), dict):
            removed = [key for key in section if section[key] is None and key in shared[name]]
            removed = [key for key in removed if (name, key) not in NULL_IS_A_VALUE]
            merged[name] = {key: v for key, v in (shared[name] | section).items() if key not in removed}
    if table := _shared_item_table(shared, own):
        merged["responses"]["item_table"] = table
    if isinstance(merged.get("groups"), dict):
        merged["groups"] = {name: {} if rule is None else rule for name, rule in merged["groups"].items()}
    return {name: section for name, section in merged.items() if section is not None}


def _shared_item_table(shared: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any] | None:
    """A test's item table that names no file is the shared one, with the test's own `include` or the like."""
    sections = (settings.get("responses") for settings in (shared, own))
    bank, part = (section.get("item_table") if isinstance(section, dict) else None for section in sections)
    if not bank or not isinstance(part, dict) or "file" in part:
        return None
    return override(bank if isinstance(bank, dict) else {"file": bank}, part)
