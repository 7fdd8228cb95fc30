"""Reads the tables in which a template declares its parameters."""

import math
import re
from typing import Any

from . import values
from .values import BadValueError, Kind, Parameter, Record, shown

Table = dict[str, Any]

NAME = r"[A-Za-z][A-Za-z0-9_]{0,63}"
SEPARATORS = {"comma": ",", "space": " "}
ADDRESSED = {"address": values.OneAddress, "prefix": values.Prefix, "endpoint": values.Endpoint}
# The keys of each type, with the types of their values or the values that they may have.
KEYS: dict[str, dict[str, tuple[object, ...]]] = {
    "integer": {"min": (int,), "max": (int,)},
    "boolean": {},
    "duration": {"min": (int, float), "max": (int, float)},
    "choice": {"choices": (list, dict)},
    **{name: {"version": (4, 6), "claim": ("inside", "outside")} for name in ADDRESSED},
    "text": {"max": (int,)},
    "list": {
        "items": (dict,),
        "min": (int,),
        "max": (int,),
        "separator": tuple(SEPARATORS),
        "keyword": (str,),
    },
    "record": {"fields": (dict,)},
}


def read_record(tables: object, path: str) -> tuple[Record, Table]:
    """The parameters in a table of tables, and their description for `types`."""
    if not isinstance(tables, dict):
        raise BadValueError("expected a table", path)
    fields, described = {}, {}
    for name, table in tables.items():
        if not re.fullmatch(NAME, name):
            raise BadValueError(f"{shown(name)} is not a name of letters, digits and _", path)
        if not isinstance(table, dict):
            raise BadValueError("expected a table with a type", f"{path}.{name}")
        fields[name], described[name] = read_parameter(table, f"{path}.{name}")
    return Record(fields), described


def read_parameter(table: Table, path: str) -> tuple[Parameter, Table]:
    rest = dict(table)
    description = rest.pop("description", "")
    default = rest.pop("default", None)
    required = rest.pop("required", default is None)
    if not isinstance(description, str):
        raise BadValueError("expected text", f"{path}.description")
    if not isinstance(required, bool) or (required and default is not None):
        raise BadValueError("expected false, or true with no default", f"{path}.required")
    kind, described = read_kind(rest, path)
    if default is not None:
        kind.render_at(f"{path}.default", default)
    described["description"] = description
    described |= {"required": True} if required else {"default": default}
    return Parameter(kind, required, default), described


def read_kind(table: Table, path: str) -> tuple[Kind, Table]:
    options, described = dict(table), dict(table)
    name = options.pop("type", None)
    check_options(name, options, path)
    if name == "record":
        record, described["fields"] = read_record(options.get("fields"), f"{path}.fields")
        return record, described
    if name == "list":
        options["items"], described["items"] = read_kind(options.get("items", {}), f"{path}.items")
        options["separator"] = SEPARATORS[options.get("separator", "comma")]
        return values.ListOf(**options), described
    if name == "choice":
        choices = read_choices(options.get("choices"), f"{path}.choices")
        return values.Choice(choices), described | {"choices": list(choices)}
    plain = {
        "integer": values.Integer,
        "boolean": values.Boolean,
        "duration": values.Duration,
        "text": values.Text,
    }
    return (plain | ADDRESSED)[name](**options), described


def check_options(name: object, options: Table, path: str) -> None:
    if not isinstance(name, str) or name not in KEYS:
        raise BadValueError(f"expected one of {', '.join(KEYS)}", f"{path}.type")
    for key, value in options.items():
        if key not in KEYS[name]:
            raise BadValueError(f"the type {name} has no key {shown(key)}", path)
        allowed = KEYS[name][key]
        is_odd = isinstance(value, float) and not math.isfinite(value)
        if is_odd or (type(value) not in allowed and value not in allowed):
            expected = " or ".join(str(getattr(one, "__name__", one)) for one in allowed)
            raise BadValueError(f"expected {expected}, not {shown(value)}", f"{path}.{key}")
    if not re.fullmatch("[A-Z0-9_]*", options.get("keyword", "")):
        raise BadValueError("expected a word in capitals", f"{path}.keyword")
    if "max" in options and options.get("min", 0) > options["max"]:
        raise BadValueError("min is above max", path)


def read_choices(given: object, path: str) -> dict[str, str]:
    if isinstance(given, list) and all(isinstance(word, str) for word in given):
        given = {word: word for word in given}
    if not isinstance(given, dict) or {type(text) for text in given.values()} != {str}:
        raise BadValueError("expected a list of words, or a table of words and their text", path)
    if not all(text.isprintable() for text in given.values()):
        raise BadValueError("expected text without control characters", path)
    return given
