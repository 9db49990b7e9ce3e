#!/usr/bin/env python3
"""What the strict modes of OpenAI's and Anthropic's APIs refuse in a JSON Schema.

The rules follow each vendor's documentation and public reports of its 400 answers. They have
not been compared with a live service. As a command, this prints the faults of each file:

    strict_modes.py SCHEMA...
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]

ANNOTATIONS = {"title", "description"}
SHARED = ANNOTATIONS | {
    *("type", "enum", "const", "anyOf", "$ref", "$defs", "definitions"),
    *("properties", "required", "additionalProperties", "items", "minItems", "pattern", "format"),
}
KEYWORDS = {
    "openai": SHARED | {"maxItems", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
    "anthropic": SHARED | {"allOf", "default"},
}
FORMATS = {"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}
TYPES = {str: {"string"}, bool: {"boolean"}, int: {"integer", "number"}, float: {"number"}, type(None): {"null"}}


def faults(api: str, schema: Json) -> list[str]:
    """Why this API would answer 400. Gemini's CLI sends no schema, so it has no rules here."""
    if api not in KEYWORDS:
        return []
    nodes = list(walk(schema, "#"))
    found = [] if schema.get("type") == "object" else ["#: the root must be an object"]
    own = openai_faults if api == "openai" else anthropic_faults
    for path, node in nodes:
        found += [f"{path}: {fault}" for fault in (*shared_faults(api, node), *own(node, path))]
    for what, number, limit in totals(api, nodes):
        if number > limit:
            found.append(f"#: {number} {what}, and the limit is {limit}")
    return found


def walk(node: Json, path: str) -> Iterator[tuple[str, Json]]:
    yield path, node
    for key in ("properties", "$defs", "definitions"):
        for name, inner in node.get(key, {}).items():
            yield from walk(inner, f"{path}/{key}/{name}")
    for key in ("anyOf", "allOf"):
        for index, inner in enumerate(node.get(key, [])):
            yield from walk(inner, f"{path}/{key}/{index}")
    if "items" in node:
        yield from walk(node["items"], f"{path}/items")


def types_of(node: Json) -> list[str]:
    declared = node.get("type", [])
    return [declared] if isinstance(declared, str) else list(declared)


def shared_faults(api: str, node: Json) -> Iterator[str]:
    for keyword in sorted(set(node) - KEYWORDS[api]):
        yield f"{keyword} is not supported"
    if "format" in node and node["format"] not in FORMATS | ({"uri"} if api == "anthropic" else set()):
        yield f"the format {node['format']} is not supported"
    if not {"type", "anyOf", "allOf", "$ref", "enum", "const"} & set(node):
        yield "it has no type"
    if "object" in types_of(node) and node.get("additionalProperties") is not False:
        yield "additionalProperties must be false"
    if not node.get("$ref", "#").startswith("#"):
        yield "$ref must stay inside the schema"


def openai_faults(node: Json, path: str) -> Iterator[str]:
    if set(node.get("required", [])) != set(node.get("properties", {})):
        yield "required must list every property"
    if "array" in types_of(node) and "items" not in node:
        yield "an array needs items"
    if "$ref" in node and len(node) > 1:
        yield "$ref must stand alone"
    if "properties" in node and path.count("/properties/") >= 10:
        yield "objects are nested more than 10 deep"


def anthropic_faults(node: Json, path: str) -> Iterator[str]:
    if "anyOf" in node and set(node) - ANNOTATIONS - {"anyOf", "default"}:
        yield "anyOf must stand alone"
    if node.get("minItems", 0) > 1:
        yield "minItems must be 0 or 1"
    if "$ref" in node and f"{path}/".startswith(f"{node['$ref']}/"):
        yield "the schema is recursive"
    # It holds each value against one declared type, so a nullable enum needs anyOf.
    for value in node.get("enum", []):
        declared = types_of(node)
        if len(declared) > 1 or type(value) not in TYPES or not set(declared) <= TYPES[type(value)]:
            yield f"the enum value {value!r} does not match the declared type {declared}"
            break


def totals(api: str, nodes: list[tuple[str, Json]]) -> list[tuple[str, int, int]]:
    """What is counted over the whole schema, how many there are, and how many there may be."""
    fields = [(name, inner, node) for _, node in nodes for name, inner in node.get("properties", {}).items()]
    if api == "openai":
        values = sum(len(node.get("enum", [])) for _, node in nodes)
        return [("properties", len(fields), 5000), ("enum values", values, 1000)]
    optional = sum(name not in node.get("required", []) for name, _, node in fields)
    unions = sum("anyOf" in inner or len(types_of(inner)) > 1 for _, inner, _ in fields)
    return [("optional properties", optional, 24), ("properties with a union type", unions, 16)]


def main() -> None:
    found = [
        f"{Path(file).name}, {api}, {fault}"
        for file in sys.argv[1:]
        for api in KEYWORDS
        for fault in faults(api, json.loads(Path(file).read_text()))
    ]
    sys.exit("\n".join(found) or None)


if __name__ == "__main__":
    main()
