"""Writes the client's `types.py` and `routes.py` from the OpenAPI document: make client"""

import keyword
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from app.api.application import create_app
from app.service.core import Service
from app.settings import Settings

Schema = dict[str, Any]

PACKAGE = Path(__file__).with_name("recall_client")
_NOTE = "Written by `make client` from the OpenAPI document. Do not edit."
_PLAIN = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
_PREPARED_BY = {
    "record_event": "prepared_event",
    "record_batch": "prepared_batch",
    "post_statements": "prepared_statements",
}
# Any other POST is not sent again if it may have been acted on.
_REPEATABLE_POSTS = {
    *_PREPARED_BY,
    "get_recall_batch",
    "issue_token",
    "activate_model",
    "post_merge",
}
_OPEN_SCHEMAS = {"Statement"}  # xAPI has many fields that Recall takes and does not list


def _docstring(text: str, indent: int) -> list[str]:
    lines = textwrap.wrap(" ".join(text.split()), 94 - indent)
    closing_quotes = '"""' if len(lines) == 1 and not text.endswith('"') else '\n"""'
    return ['"""' + "\n".join(lines) + closing_quotes] if lines else []


def _block(head: str, lines: list[str]) -> str:
    return head + "\n" + textwrap.indent("\n".join(lines or ["pass"]), "    ")


class Types:
    """Python's types for schemas. A named schema is declared when it is first met."""

    def __init__(self, schemas: dict[str, Schema]) -> None:
        self._schemas = schemas
        self.declared: dict[str, str] = {}

    def resolved(self, schema: Schema) -> Schema:
        return self._schemas[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema

    def of(self, schema: Schema, sent: bool) -> str:
        """What is `sent` may be looser than what comes back."""
        kind, listing = schema.get("type"), "Sequence" if sent else "list"
        if "$ref" in schema:
            return self._named(schema["$ref"].rpartition("/")[2], sent)
        if choices := schema.get("anyOf") or schema.get("oneOf"):
            return " | ".join(dict.fromkeys(self.of(choice, sent) for choice in choices))
        if values := schema.get("enum") or ("const" in schema and [schema["const"]]):
            return f"Literal[{', '.join(map(repr, values))}]"
        if isinstance(kind, list):
            return " | ".join(_PLAIN[each] for each in kind)
        if kind == "array":
            return f"{listing}[{self.of(schema.get('items', {}), sent)}]"
        if kind == "object":
            inner = schema.get("additionalProperties")
            value = self.of(inner, sent) if isinstance(inner, dict) else "Any"
            return f"{'Mapping' if sent else 'dict'}[str, {value}]"
        if sent and schema.get("format") == "date-time":
            return "datetime | str"
        return _PLAIN[kind] if kind else "Any"

    def _named(self, name: str, sent: bool) -> str:
        schema = self._schemas[name]
        if name in _OPEN_SCHEMAS:
            return "Mapping[str, Any]"
        if "properties" not in schema:
            return self.of(schema, sent)
        # Where two of the service's classes share a name, each has its module's name before it.
        name = "".join(
            part[0].upper() + part[1:] for part in name.replace("-", "__").split("__")[-2:]
        )
        if name not in self.declared:
            lines = _docstring(schema.get("description", ""), 4)
            for field, own in schema["properties"].items():
                kind = self.of(own, sent)
                optional = sent and field not in schema.get("required", ())
                lines.append(f"{field}: NotRequired[{kind}]" if optional else f"{field}: {kind}")
                lines += _docstring(own.get("description", ""), 4)
            self.declared[name] = _block(f"class {name}(TypedDict):", lines)
        return name


def _signature(types: Types, fields: dict[str, tuple[Schema, bool]]) -> str:
    """What is required may be given by position, and so may the user and their item."""
    first, rest = [], []
    for name, (schema, is_required) in fields.items():
        typed = f"{name}{'_' * keyword.iskeyword(name)}: {types.of(schema, sent=True)}"
        default = schema.get("default")
        if is_required:
            first.append(typed)
        elif default is None:
            rest.append(f"{typed.removesuffix(' | None')} | None = None")
        else:
            rest.append(f"{typed} = {() if default == [] else default!r}")
    if (rest and rest[0].startswith("user:") and not first) or [*fields][:3] == [
        "user",
        "item",
        "tag",
    ]:
        first.append(rest.pop(0))
    return ", ".join(["self", *first, *["*"] * bool(rest), *rest])


def _methods(types: Types, path: str, method: str, operation: Schema) -> Iterator[str]:
    name, listed = operation["operationId"], operation.get("parameters", [])
    fields = {p["name"]: (p["schema"], p["required"]) for p in listed}
    if "cursor" in fields:  # whatever it holds, it comes back as text
        fields["cursor"] = {"type": "string"}, False
    options = [repr(method.upper()), repr(path)]
    if "requestBody" in operation:
        body = operation["requestBody"]["content"]["application/json"]["schema"]
        body, *others = [each for each in body.get("anyOf", [body]) if each.get("type") != "null"]
        if others or types.of(body, sent=True).startswith("Mapping"):
            whole = "statements" if others else "statement"
            fields[whole] = {"anyOf": [body, *others]}, True
            options.append(f"whole_body={whole!r}")
        else:
            body = types.resolved(body)
            required = body.get("required", ())
            fields |= {n: (own, n in required) for n, own in body["properties"].items()}
    if method in ("post", "put") and (query := [p["name"] for p in listed if p["in"] == "query"]):
        options.append(f"query={query!r}")
    if name in _PREPARED_BY:
        options.append(f"prepare={_PREPARED_BY[name]}")
    if method == "post" and name not in _REPEATABLE_POSTS:
        options.append("repeatable=False")

    success = next(r for status, r in operation["responses"].items() if status.startswith("2"))
    answer = success.get("content", {}).get("application/json", {}).get("schema")
    returned = types.of(answer, sent=False) if answer else "str" if "content" in success else "None"
    head = f"@route({', '.join(options)})\ndef {name}({_signature(types, fields)}) -> {returned}:"
    yield _block(head, _docstring(operation.get("description", ""), 8))

    page = types.resolved(answer or {}).get("properties", {})
    if "next_cursor" in page and "cursor" in fields:
        del fields["cursor"]
        key = next(key for key, own in page.items() if own.get("type") == "array")
        head = f"def iter_{name.partition('_')[2]}({_signature(types, fields)})"
        head = f"@pages({name}, {key!r})\n{head} -> {types.of(page[key]['items'], sent=False)}:"
        yield _block(head, _docstring(f"Every entry of `{name}`, a page of `limit` at a time.", 8))


def _tidied(name: str, source: str) -> str:
    """Ruff drops the imports that are not needed, and lays the rest out."""
    for command in (["check", "--fix-only"], ["format"]):
        ruff = [
            sys.executable,
            "-m",
            "ruff",
            *command,
            "--quiet",
            "--stdin-filename",
            str(PACKAGE / name),
        ]
        source = subprocess.run(
            ruff, input=source, capture_output=True, text=True, check=True
        ).stdout
    return source


def sources(document: Schema) -> dict[str, str]:
    """By file name."""
    types = Types(document["components"]["schemas"])
    types.of({"$ref": "Fault"}, sent=False)
    methods = [
        made
        for path, operations in document["paths"].items()
        for method, operation in operations.items()
        for made in _methods(types, path, method, operation)
    ]
    imports = (
        "from collections.abc import Mapping, Sequence\nfrom datetime import datetime\n"
        "from typing import Any, Literal, NotRequired, TypedDict\n"
    )
    shapes = f'"""The shapes of requests and answers.\n\n{_NOTE}\n"""\n\n{imports}\n'
    routes = (
        f'"""A method for each route, named by its operation id.\n\n{_NOTE}\n"""\n'
        f'# mypy: disable-error-code="empty-body"\n# ruff: noqa: N803\n\n{imports}\n'
        "from recall_client.calls import pages, route\n"
        f"from recall_client.events import {', '.join(_PREPARED_BY.values())}\n"
        f"from recall_client.types import {', '.join(types.declared)}\n"
    )
    made = {
        "types.py": shapes + "\n".join(types.declared.values()),
        "routes.py": routes + _block("class Routes:", methods),
    }
    return {name: _tidied(name, source) for name, source in made.items()}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        given: Any = {"DATABASE_URL": f"sqlite:///{folder}/empty.db", "RECALL_DATA_DIR": folder}
        with closing(Service(Settings(**given))) as service:
            document = create_app(service).openapi()
    for name, source in sources(document).items():
        (PACKAGE / name).write_text(source, encoding="utf-8")


if __name__ == "__main__":
    main()
