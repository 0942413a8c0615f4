"""Columns, tables and keyword arguments, in the forms that the native module takes.

pandas, Polars, Arrow and NumPy are known by their methods, so none of them is imported.
"""

import json
import os
from collections.abc import Iterable, Mapping, Set
from numbers import Real
from typing import Any


def is_missing(value: object) -> bool:
    """None, NaN, or pandas' NA or NaT."""
    return (
        value is None or type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, Real) and value != value)
    )


def _headers(table: Any) -> list[Any] | None:
    if isinstance(table, Mapping):
        return list(table)
    # Asking the class passes over a pandas column's index, whose labels are attributes too.
    for attribute in ("column_names", "columns"):
        if hasattr(type(table), attribute):
            return list(getattr(table, attribute))
    return None


def _values(column: Any) -> list[Any]:
    if _headers(column) is not None:
        raise TypeError('expected one column and got a table; choose the column, as in table["text"]')
    if isinstance(column, str | bytes | bytearray | Set) or not isinstance(column, Iterable):
        raise TypeError(f"expected a list or a column, not {type(column).__name__}")
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(type(column), method):
            return list(getattr(column, method)())
    return list(column)


def texts(column: Any) -> list[str]:
    """A missing value is an empty review. A number among texts is one that a spreadsheet took for a number: 666."""
    values = _values(column)
    has_text = any(isinstance(value, str) for value in values)
    for place, value in enumerate(values):
        if isinstance(value, str):
            continue
        if is_missing(value):
            values[place] = ""
        elif has_text and isinstance(value, Real):
            values[place] = str(value)
        else:
            raise TypeError(f"item {place} is of type {type(value).__name__}, and a review is a str or None")
    return values


def reviews(given: Any, name: str) -> str | tuple[str, bytes]:
    """A file's path; or a table as JSON Lines, which is then read by the same rules as any file."""
    if isinstance(given, str | os.PathLike):
        return os.fspath(given)
    headers = _headers(given)
    if headers is None:
        raise TypeError(f"expected a file's path, a data frame or a dict of columns, not {type(given).__name__}")
    keys = [str(header) for header in headers]
    if len(set(keys)) < len(keys):
        raise ValueError(f"{name} has columns that share a name: {keys}")
    columns = [[None if is_missing(value) else value for value in _values(given[header])] for header in headers]
    if len({len(column) for column in columns}) > 1:
        raise ValueError(f"{name} has columns of different lengths: {dict(zip(keys, map(len, columns), strict=True))}")
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    lines = (encode(dict(zip(keys, row, strict=True))) for row in zip(*columns, strict=True))
    return name, "\n".join(lines).encode(errors="replace")


def arguments(options: Mapping[str, object]) -> list[str]:
    """Keyword arguments as the command line spells them."""
    spelled = []
    for keyword, value in options.items():
        flag = "--" + keyword.replace("_", "-")
        if value is None or value is False:
            continue
        if value is True:
            spelled.append(flag)
        elif isinstance(value, os.PathLike):
            spelled.append(f"{flag}={os.fspath(value)}")
        elif isinstance(value, str) or not isinstance(value, Iterable):
            spelled.append(f"{flag}={value}")
        else:
            items = [str(item) for item in _values(value)]
            if not items:
                raise ValueError(f"{keyword} is empty; give it a value or leave it out")
            if keyword == "labels" and any(comma in item for item in items for comma in ",，"):
                raise ValueError(f"a label's name cannot hold a comma: {items}")
            spelled += [f"{flag}={item}" for item in ([",".join(items)] if keyword == "labels" else items)]
    return spelled
