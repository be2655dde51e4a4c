"""Wide scans: pruning and pushdown, and what defeats them."""

import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from .bench import Case, Lab, noop

LONGS = 2**62
CHECKED_BYTES = 512


def add_checksums(path: Path) -> None:
    """Spark leaves such a file beside each that it writes, and verifies it on every read."""
    data = memoryview(path.read_bytes())
    sums = [zlib.crc32(data[start : start + CHECKED_BYTES]) for start in range(0, len(data), CHECKED_BYTES)]
    path.with_name(f".{path.name}.crc").write_bytes(b"crc\0" + np.array([CHECKED_BYTES, *sums], ">u4").tobytes())


def write_longs(path: Path, rows: int, columns: int, files: int, folders: int) -> str:
    """Random longs in folders `part=N`, but for the first column, `c0`, which counts the rows."""
    random, each = np.random.default_rng(1), rows // files
    for file in range(files):
        folder = path / f"part={file % folders}" if folders > 1 else path
        folder.mkdir(parents=True, exist_ok=True)
        values = [np.arange(file * each, (file + 1) * each), *random.integers(0, LONGS, (columns - 1, each))]
        table = pa.table({f"c{index}": column for index, column in enumerate(values)})
        pq.write_table(table, folder / f"{file}.parquet", use_dictionary=False, store_schema=False)
        add_checksums(folder / f"{file}.parquet")
    return str(path)


def scan(lab: Lab, table: DataFrame, variant: str, columns: int, rows: int, files: int) -> None:
    """Each filter keeps as many rows as one file has."""
    bound = rows // files
    match variant:
        case "jvm-rdd-filter-sorted":
            lab.java("Traps").filterRdd(table._jdf, bound)
            return
        case "python-rdd-filter-sorted":
            table.rdd.filter(lambda row: row[0] < bound).map(lambda row: row[:2]).count()
            return
        case "filter-partition":
            table = table.where("part = 0")
        case "filter-sorted":
            table = table.where(f"c0 < {bound}")
        case "filter-unsorted":
            table = table.where(f"c1 < {LONGS // files}")
        case "filter-sorted-python-udf":
            table = table.where(F.udf(lambda value: value < bound, "boolean")("c0"))
    noop(table.selectExpr(*(f"c{index}" for index in range(columns))))


def cases(lab: Lab) -> Iterator[Case]:
    filters = ["filter-partition", "filter-sorted", "filter-unsorted", "filter-sorted-python-udf"]
    for rows, width, files, variants in (
        (3_000_000, 16, 12, [*filters, "jvm-rdd-filter-sorted"]),
        (500_000, 80, 25, [*filters, "jvm-rdd-filter-sorted"]),
        (240_000, 250, 8, filters[:3]),
        (80_000, 50, 2, ["python-rdd-filter-sorted"]),
        (300_000, 6, 2, ["python-rdd-filter-sorted"]),
    ):
        table = lab.spark.read.parquet(write_longs(lab.scratch / f"wide-{width}", rows, width, files, files))
        runs = [(variant, 2 if "rdd" in variant else width) for variant in variants]
        if files > 2:
            runs += [("select", 3), ("select", width // 2), ("select", width), ("filter-sorted", 3)]
        for variant, columns in runs:
            kept = "" if variant == "select" else f"kept={1 / files:.6g}"
            run = partial(scan, lab, table, variant, columns, rows, files)
            yield Case(variant, f"table_columns={width} files={files} columns={columns} {kept}", rows, run)
