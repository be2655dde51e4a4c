"""Writes a scenario's tables as Parquet, one file for each scan task."""

import csv
import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from scipy.stats import norm

Toml = dict[str, Any]
ARROW_TYPES = {"long": pa.int64(), "int": pa.int32(), "string": pa.string()}


def parse_size(text: str) -> int:
    match = re.fullmatch(r"(\d+)([kmg]?)b?", text)
    if match is None:
        raise ValueError(f"not a size: {text}")
    return int(match[1]) << {"": 0, "k": 10, "m": 20, "g": 30}[match[2]]


def rank_weights(key: Toml, first: int) -> NDArray[np.float64]:
    """Relative frequencies of the ranks from `first` on."""
    ranks = np.arange(first, key["distinct"], dtype=np.float64)
    if key["distribution"] == "zipf":
        return np.asarray((ranks + 1) ** -key.get("exponent", 1.0))
    if key["distribution"] == "lognormal":
        return np.asarray(np.exp(key.get("sigma", 1.0) * norm.isf((ranks + 0.5) / key["distinct"])))
    return np.ones_like(ranks)


def key_column(key: Toml, rows: int, folder: Path, rng: np.random.Generator) -> pa.Array:
    kind = ARROW_TYPES[key.get("type", "long")]
    if "histogram" in key:
        with open(folder / key["histogram"], newline="", encoding="utf-8") as file:
            listed = list(csv.reader(file))[1:]
        values = pa.array([value or None for value, _ in listed]).cast(kind)
        counts = [int(count) for _, count in listed]
        return values.take(rng.permutation(np.repeat(np.arange(len(listed)), counts)))
    if key["distribution"] == "unique":
        return pa.array(rng.permutation(rows) + key.get("offset", 0)).cast(kind)
    hot, nulls = key.get("hot", []), key.get("nulls", 0.0)
    rest = rank_weights(key, len(hot))
    shares = np.concatenate([hot, rest / rest.sum() * (1 - sum(hot) - nulls), [nulls]])
    ranks = rng.permutation(np.repeat(np.arange(len(shares)), rng.multinomial(rows, shares)))
    return pa.array(ranks + key.get("offset", 0), mask=ranks == key["distinct"]).cast(kind)


def payload_column(table: Toml, rows: int, rng: np.random.Generator) -> pa.Array:
    """`payload / compression` random bytes, then zeros."""
    width = parse_size(table["payload"])
    random = round(width / table.get("compression", 1.0))
    data = np.zeros((rows, width), dtype=np.uint8)
    data[:, :random] = rng.integers(0, 256, (rows, random), dtype=np.uint8)
    fixed = pa.FixedSizeBinaryArray.from_buffers(pa.binary(width), rows, [None, pa.py_buffer(data)])
    return fixed.cast(pa.binary())


def write_table(name: str, table: Toml, folder: Path, out: Path, seed: int) -> None:
    """Histograms are found relative to `folder`."""
    rng = np.random.default_rng(seed)
    columns: dict[str, pa.Array] = {}
    rows = table.get("rows", 0)
    for column, key in sorted(table["keys"].items(), key=lambda item: "histogram" not in item[1]):
        columns[column] = key_column(key, rows, folder, rng)
        rows = len(columns[column])
    keys = pa.table({column: columns[column] for column in table["keys"]})
    if "sorted_by" in table:
        keys = keys.sort_by([(table["sorted_by"], "ascending", "at_start")])
    out.mkdir(parents=True)
    files = table["partitions"]
    for file in range(files):
        start, end = rows * file // files, rows * (file + 1) // files
        part = keys.slice(start, end - start)
        part = part.append_column(f"{name}_payload", payload_column(table, end - start, rng))
        pq.write_table(part, out / f"part-{file:05}.parquet", use_dictionary=list(table["keys"]))
