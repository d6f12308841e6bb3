"""Holds requests and replies to GitHub's published OpenAPI description."""

import json
import re
from functools import cache

from jsonschema import Draft4Validator

from tests.support.cached_tools import installed_by

_BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}


@cache
def _description():
    return json.loads((installed_by("forge-tools") / "github.json").read_bytes())


def _resolved(node):
    while "$ref" in node:
        names, node = node["$ref"].split("/")[1:], _description()
        for name in names:
            node = node[name]
    return node


def _json_schema(node):
    """Inlines references, and turns OpenAPI's `nullable` into plain JSON Schema."""
    if isinstance(node, list):
        return [_json_schema(each) for each in node]
    if not isinstance(node, dict):
        return node
    schema = {key: _json_schema(value) for key, value in _resolved(node).items() if key != "example"}
    return {"anyOf": [{"type": "null"}, schema]} if schema.get("nullable") is True else schema


def _filled(schema, facts=None):
    """Returns `facts` with a blank for each required field that they leave out, and refuses unknown ones."""
    schema = _resolved(schema)
    if facts is None and schema.get("nullable"):
        return None
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return _filled(choices[0], facts)
    if isinstance(facts, list):
        return [_filled(schema["items"], each) for each in facts]
    if schema.get("type") == "object":
        names = {*schema.get("required", ()), *(facts or ())}
        return {name: _filled(schema["properties"][name], (facts or {}).get(name)) for name in names}
    return schema.get("enum", [_BLANKS[schema["type"]]])[0] if facts is None else facts


class Operation:
    def __init__(self, method, template):
        self.method, self.pattern = method, re.compile(re.sub(r"\{\w+\}", "([^/]+)", template))
        self.spec = _description()["paths"][template][method.lower()]

    def check_request(self, query, body):
        parameters = {
            each["name"]: each for each in map(_resolved, self.spec["parameters"]) if each["in"] == "query"
        }
        for name, value in query.items():
            schema = parameters[name]["schema"]
            Draft4Validator(schema).validate(int(value) if schema["type"] == "integer" else value)
        if body is not None:
            schema = self.spec["requestBody"]["content"]["application/json"]["schema"]
            # An unknown key would pass, and with it a misspelt `sha`.
            Draft4Validator(_json_schema({**schema, "additionalProperties": False})).validate(body)

    def reply(self, status, facts):
        schema = _resolved(self.spec["responses"][str(status)])["content"]["application/json"]["schema"]
        reply = _filled(schema, facts)
        Draft4Validator(_json_schema(schema)).validate(reply)
        return reply
