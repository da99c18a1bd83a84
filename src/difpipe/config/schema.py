"""The JSON Schema of a config file, for editors."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from difpipe.config.model import Analysis, Cycle


class _Generator(GenerateJsonSchema):
    def str_schema(self, schema: Any) -> dict[str, Any]:
        """A number is taken as text wherever text is wanted."""
        return super().str_schema(schema) | {"type": ["string", "number"]}

    def tagged_union_schema(self, schema: Any) -> dict[str, Any]:
        """`focal: each` is also a valid value, so it matches more than one of its forms."""
        return {"anyOf": super().tagged_union_schema(schema)["oneOf"]}


def json_schema() -> dict[str, Any]:
    """A section may be split between the top level and a test, so only a lone test's keys are required."""
    analysis = Analysis.model_json_schema(schema_generator=_Generator)
    sections, definitions = analysis["properties"], analysis["$defs"]
    responses_need = {
        "required": definitions["ResponsesConfig"].pop("required"),
        "anyOf": [{"required": ["items"]}, {"required": ["item_table"]}],
    }
    del definitions["ItemTableFile"]["required"]
    del definitions["BackgroundConfig"]["required"]
    null = {"type": "null"}
    sections["groups"]["additionalProperties"] = {"anyOf": [sections["groups"]["additionalProperties"], null]}
    test = {"type": ["object", "null"], "properties": sections, "additionalProperties": False}
    tests = {
        "description": "Several tests in one cycle, each overriding the settings above.",
        "type": "object",
        "additionalProperties": {"$ref": "#/$defs/Test"},
    }
    cycle = Cycle.model_json_schema(schema_generator=_Generator)["properties"]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "difpipe config",
        "type": "object",
        "properties": cycle | sections | {"tests": tests},
        "additionalProperties": False,
        "if": {"not": {"required": ["tests"]}},
        "then": {"required": analysis["required"], "properties": {"responses": responses_need}},
        "$defs": definitions | {"Test": test},
    }
