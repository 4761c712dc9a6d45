"""Check ``name=value`` settings against a notebook's ``parameters`` cell."""

import ast
import difflib
import math
import re
from typing import Any

from gaomix.errors import InputError

_SETTING = re.compile(
    r"""(?P<name>\w+)=(?P<quote>["']?)(?P<text>.*?)(?P=quote)(?:\s+(?=\w+=)|\Z)""", re.DOTALL
)


def read_defaults(notebook: Any) -> dict[str, Any]:
    """Return the parameters cell's names and values, which must be literals."""
    (cell,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    return {
        ast.unparse(line.targets[0]): ast.literal_eval(line.value)
        for line in ast.parse(cell.source).body
        if isinstance(line, ast.Assign)
    }


def parse_settings(settings: str, known: dict[str, Any]) -> dict[str, Any]:
    """Read settings such as ``pairs=20 ssrs_db=[-5, 5] first=o'brien/a b.wav``.

    A value runs up to the next ``name=``. Quotes around it are optional, and hide a ``name=``.
    """
    values, rest = {}, settings.strip()
    while rest:
        if not (match := _SETTING.match(rest)):
            raise InputError(f"a parameter is written name=value; got {rest!r}")
        name, text, rest = match["name"], match["text"], rest[match.end() :]
        if name not in known:
            hint = "".join(f" Did you mean {n}?" for n in difflib.get_close_matches(name, known, 1))
            raise InputError(f"no parameter {name!r}; there are {', '.join(known)}.{hint}")
        try:
            values[name] = text if isinstance(known[name], str) else ast.literal_eval(text)
        except ValueError, SyntaxError:
            values[name] = None
        if not _same_kind(values[name], known[name]):
            raise InputError(f"{name} takes a value like {known[name]!r}; got {text!r}")
    return values


def _same_kind(value: Any, default: Any) -> bool:
    if isinstance(default, list):
        return isinstance(value, list) and {_same_kind(v, default[0]) for v in value} == {True}
    if isinstance(default, float):
        return type(value) in (int, float) and math.isfinite(value)
    return type(value) is type(default)
