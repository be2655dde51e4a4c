"""Python's values, spelt as the command's inputs and flags."""

import os
from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import tomli_w

from skewsim._process import Argument, Flag, InputError, Staged
from skewsim._results import Profile

StrPath = str | os.PathLike[str]

PATH_FLAGS = ("costs", "properties_file")
SWITCHES = ("hide_values", "whole_run")


def path(value: StrPath) -> Path:
    return Path(os.path.expanduser(value))


def source(value: StrPath) -> str:
    """A path, a built-in scenario's name or a URL, which `Path` would alter."""
    if not isinstance(value, str | os.PathLike):
        raise TypeError(f"expected a path or a name, and not {type(value).__name__}")
    return os.path.expanduser(value)


def job(value: StrPath | Mapping[str, Any]) -> Argument:
    return toml("scenario.toml", value) if isinstance(value, Mapping) else source(value)


def toml(name: str, document: Mapping[str, Any]) -> Staged:
    """The file that `document` spells. A histogram or a profile in it may be the thing itself, or a path."""
    beside: dict[str, bytes] = {}

    def stored(ending: str, content: bytes) -> str:
        file = f"data-{len(beside) + 1}{ending}"
        beside[file] = content
        return file

    def plain(value: Any, place: tuple[str, ...]) -> Any:
        match place, value:
            case ("tables", _, "profile"), Profile():
                return stored(".profile.json", value._output.data)
            case ("tables", _, "keys", _, "histogram"), Mapping() | pd.Series():
                return stored(".json", _histogram(value))
            case ((("tables", _, "profile") | ("tables", _, "keys", _, "histogram")), str() | os.PathLike()):
                return value if str(value).startswith("built-in:") else str(path(value).absolute())
            case _, Mapping():
                return {str(key): plain(each, (*place, key)) for key, each in value.items() if each is not None}
            case _, np.generic():
                return value.item()
            case _, list() | tuple() | range() | np.ndarray() | pd.Series() | pd.Index():
                return [plain(each, place) for each in value]
            case _, timedelta():
                return word(value)
        try:
            tomli_w.dumps({"value": value})
        except TypeError:
            raise InputError(f"`{'.'.join(map(str, place))}` cannot hold a {type(value).__name__}") from None
        return value

    return Staged(name, tomli_w.dumps(plain(document, ())).encode(), beside)


def _histogram(counts: "Mapping[Any, Any] | pd.Series[Any]") -> bytes:
    def spelt(key: Any) -> str | None:
        return None if pd.isna(key) else key.hex() if isinstance(key, bytes) else word(key)

    try:
        return msgspec.json.encode([(spelt(key), float(count)) for key, count in counts.items()])
    except (TypeError, ValueError) as error:
        raise InputError(f"a histogram needs single values as its keys, and numbers as its counts: {error}") from None


def flags(**options: Any) -> Iterator[Flag]:
    """`a_b=x` is `--a-b=x`. A list repeats the flag, a mapping repeats it with KEY=VALUE, and None leaves it out."""
    for keyword, value in options.items():
        name = keyword.replace("_", "-")
        if value is None:
            continue
        if keyword in SWITCHES:
            yield from [(name, None)] if value else []
        elif isinstance(value, Staged | Path):
            yield name, value
        elif keyword in PATH_FLAGS:
            yield name, path(value)
        elif isinstance(value, Mapping):
            yield from ((name, f"{key}={word(each)}") for key, each in value.items())
        else:
            yield from ((name, word(each)) for each in several(value))


def several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def word(value: object) -> str:
    match value:
        case bool() | np.bool_():
            return str(value).lower()
        case timedelta():
            return f"{word(value.total_seconds())}s"
        case float() | np.floating():
            # Neither `8.0` nor `1e+16` would pass for a whole number.
            return f"{Decimal(str(value)).normalize():f}"
        case _:
            return str(value)
