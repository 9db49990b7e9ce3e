"""Answers a GraphQL request from plain values, for the mock of GitHub.

An object is a dict. A field that takes arguments is a function of them. Asking for a field that the
object lacks is an error, as it is on the real host.
"""

import json
import re
from typing import Any

TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|\.\.\.|[$\w-]+|[{}()\[\]:!=]')

# A selection is a field (alias, name, arguments, selections), or a fragment, whose alias is "...".
Selection = tuple[str, str, dict[str, Any], list[Any] | None]


class Refusal(Exception):
    """Becomes an entry of the answer's `errors`."""


class Request:
    def __init__(self, query: str, variables: dict[str, Any]) -> None:
        self.tokens = TOKEN.findall(query)[::-1]
        self.variables = variables
        self.fragments: dict[str, tuple[str, list[Selection]]] = {}
        self.operation: list[Selection] = []
        while self.tokens:
            head = []
            while self.tokens[-1] != "{":
                head.append(self.tokens.pop())
            if head[:1] == ["fragment"]:
                self.fragments[head[1]] = (head[3], self.selections())
            else:
                self.operation = self.selections()

    def skip(self, token: str) -> bool:
        found: bool = self.tokens[-1] == token
        if found:
            self.tokens.pop()
        return found

    def selections(self) -> list[Selection]:
        self.skip("{")
        found: list[Selection] = []
        while not self.skip("}"):
            alias = name = self.tokens.pop()
            if alias == "...":
                self.skip("on")
            if alias == "..." or self.skip(":"):
                name = self.tokens.pop()
            arguments = self.pairs(")") if self.skip("(") else {}
            found.append((alias, name, arguments, self.selections() if self.tokens[-1] == "{" else None))
        return found

    def pairs(self, end: str) -> dict[str, Any]:
        pairs = {}
        while not self.skip(end):
            name = self.tokens.pop()
            self.skip(":")
            pairs[name] = self.value()
        return pairs

    def value(self) -> Any:
        token = self.tokens.pop()
        if token == "{":
            return self.pairs("}")
        if token == "[":
            items = []
            while not self.skip("]"):
                items.append(self.value())
            return items
        if token.startswith("$"):
            return self.variables.get(token[1:])
        return json.loads(token) if token[0] == '"' or token.isdigit() or token == "null" else token

    def resolve(self, value: Any, selections: list[Selection] | None) -> Any:
        if selections is None or value is None:
            return value
        if isinstance(value, list):
            return [self.resolve(item, selections) for item in value]
        answer = {}
        for alias, name, arguments, inner in selections:
            if alias == "...":
                kind, fields = (name, inner) if inner else self.fragments[name]
                if value.get("__typename", kind) == kind:
                    answer.update(self.resolve(value, fields))
            elif name not in value:
                raise Refusal(f"Field '{name}' doesn't exist on type '{value.get('__typename')}'")
            else:
                field = value[name]
                answer[alias] = self.resolve(field(**arguments) if callable(field) else field, inner)
        return answer


def answer(request: dict[str, Any], root: dict[str, Any]) -> dict[str, Any]:
    parsed = Request(request["query"], request.get("variables") or {})
    try:
        return {"data": parsed.resolve(root, parsed.operation)}
    except Refusal as refusal:
        return {"errors": [{"message": str(refusal)}]}


def connection(nodes: list[Any], page: int) -> Any:
    """A list that is read at most `page` nodes at a time."""

    def read(first: int = 0, last: int = 0, after: str | None = None, **_: Any) -> dict[str, Any]:
        start = max(0, len(nodes) - last) if last else int(after or 0)
        end = start + (last or min(first, page))
        info = {"hasNextPage": end < len(nodes), "endCursor": str(end)}
        return {"nodes": nodes[start:end], "totalCount": len(nodes), "pageInfo": info}

    return read
