"""The JSON Schema of a policy as it is written, before variables and units are resolved."""

from typing import Any

from pydantic.json_schema import (
    CoreModeRef,
    CoreRef,
    DefsRef,
    GenerateJsonSchema,
    JsonSchemaValue,
    models_json_schema,
)
from pydantic_core import core_schema

from crawlpolicy.policy.base import Section
from crawlpolicy.policy.kinds import Entry, kinds_of, params_model

_VARIABLE = {"type": "string", "pattern": r"\$\{"}
_NULL = {"type": "null"}


class _AsWritten(GenerateJsonSchema):
    """A schema generator that also accepts variables, synonyms and keys without a value."""

    def get_defs_ref(self, core_mode_ref: CoreModeRef) -> DefsRef:
        # Every kind calls its model `Params`, so a definition takes the name of the kind's class.
        reference, mode = core_mode_ref
        return super().get_defs_ref((CoreRef(reference.replace(".Params:", ":")), mode))

    def int_schema(self, schema: core_schema.IntSchema) -> JsonSchemaValue:
        return {"anyOf": [super().int_schema(schema), _VARIABLE]}

    def float_schema(self, schema: core_schema.FloatSchema) -> JsonSchemaValue:
        return {"anyOf": [super().float_schema(schema), _VARIABLE]}

    def bool_schema(self, schema: core_schema.BoolSchema) -> JsonSchemaValue:
        return {"anyOf": [super().bool_schema(schema), _VARIABLE]}

    def literal_schema(self, schema: core_schema.LiteralSchema) -> JsonSchemaValue:
        return {"anyOf": [super().literal_schema(schema), _VARIABLE]}

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        # An editor takes 007 for a number, where the loader keeps the text.
        return {**super().str_schema(schema), "type": ["string", "number", "boolean"]}

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        described = super().model_schema(schema)
        described["title"] = schema["cls"].__qualname__.removesuffix(".Params")
        properties = described["properties"]
        for name, value in properties.items():
            if name not in described.get("required", ()):
                properties[name] = _or_empty(value)
        for synonym, name in getattr(schema["cls"], "synonyms", {}).items():
            properties[synonym] = properties[name]
        return described


def _or_empty(schema: JsonSchemaValue) -> JsonSchemaValue:
    notes: JsonSchemaValue = {
        key: schema.pop(key) for key in ("description", "default") if key in schema
    }
    return {**notes, "anyOf": [schema, _NULL]}


def describe(root: type[Section]) -> dict[str, Any]:
    entries = Entry.__subclasses__()
    kinds = {
        entry: {kind: params_model(entry.group, kind) for kind in kinds_of(entry.group)}
        for entry in entries
    }
    models = [root, *(model for table in kinds.values() for model in table.values())]
    found, document = models_json_schema(
        [(model, "validation") for model in models], schema_generator=_AsWritten
    )
    references = {model: reference for (model, _), reference in found.items()}
    for entry, table in kinds.items():
        document["$defs"][entry.__name__] |= {
            "properties": {"kind": {"anyOf": [{"enum": list(table)}, _VARIABLE]}, "params": {}},
            "required": ["kind"],
            "allOf": [_rule(kind, model, references[model]) for kind, model in table.items()],
        }
    return {
        "$schema": _AsWritten.schema_dialect,
        "title": "crawlpolicy policy",
        "if": {"required": ["config"]},
        "then": {"properties": {"config": references[root]}, "additionalProperties": False},
        "else": references[root],
        **document,
    }


def _rule(kind: str, model: type[Section], reference: JsonSchemaValue) -> JsonSchemaValue:
    if any(field.is_required() for field in model.model_fields.values()):
        then = {"properties": {"params": reference}, "required": ["params"]}
    else:
        then = {"properties": {"params": {"anyOf": [reference, _NULL]}}}
    return {"if": {"properties": {"kind": {"const": kind}}, "required": ["kind"]}, "then": then}
