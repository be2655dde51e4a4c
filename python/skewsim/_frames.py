"""A DataFrame as a Parquet file, which keeps every value and its type."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from skewsim._inputs import word
from skewsim._process import InputError, Staged

ARROW_TYPES = {
    name: kind
    for names, kind in [
        ("byte tinyint", pa.int8()),
        ("short smallint", pa.int16()),
        ("int integer", pa.int32()),
        ("long bigint", pa.int64()),
        ("float", pa.float32()),
        ("double", pa.float64()),
        ("boolean bool", pa.bool_()),
        ("decimal", pa.decimal128(10, 0)),
        ("date", pa.date32()),
        ("timestamp", pa.timestamp("us", "UTC")),
        ("timestamp_ntz", pa.timestamp("us")),
        ("binary", pa.binary()),
    ]
    for name in names.split()
}


def staged(frame: pd.DataFrame, types: Mapping[str, str]) -> Staged:
    """`types` has Spark's names for the types of some columns."""
    given = {name.strip(" `").lower(): kind.lower().replace(" ", "") for name, kind in types.items()}
    names = [str(name) for name in frame.columns]
    columns = [_column(frame.iloc[:, at], given.get(name.lower(), "")) for at, name in enumerate(names)]
    file = pa.BufferOutputStream()
    pq.write_table(pa.table(columns, names=names), file)
    return Staged("table.parquet", file.getvalue().to_pybytes())


def _column(values: "pd.Series[Any]", kind: str) -> Any:
    try:
        column = _text(values) if kind == "string" else pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        # Spark has no type for mixed values or for Python's own objects, so it too would need them as text.
        column = _text(values)
    # The command refuses a type that it does not know.
    if not (target := _arrow_type(kind)):
        return column
    # Arrow reaches a narrow decimal only from text, and an instant from text with no offset only through a local time.
    detours = [pa.string(), pa.timestamp("us")] if kind.startswith("timestamp") else [pa.string()]
    for first in [column.type, *detours]:
        with suppress(pa.ArrowException):
            return column.cast(first).cast(target)
    raise InputError(f"`{values.name}` has values of type {column.type} that do not fit the type {kind}")


def _text(values: "pd.Series[Any]") -> Any:
    return pa.array(values.astype(object).map(word, na_action="ignore"), pa.string(), from_pandas=True)


def _arrow_type(kind: str) -> Any:
    if digits := re.fullmatch(r"decimal\(([1-9]|[12]\d|3[0-8])(?:,(\d\d?))?\)", kind):
        return pa.decimal128(int(digits[1]), int(digits[2] or 0))
    return ARROW_TYPES.get(kind)
