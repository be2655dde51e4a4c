"""Writes small tables with Spark, pandas and DuckDB, and records what Spark makes of their keys.

    python profile_fixtures.py ../tests/data/profile ../target/debug/skewsim

The stored profiles `version-1*.json` in that folder are never written again.
"""

import datetime as dt
import decimal
import json
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from sparklab.session import start_jvm

ROWS = 240
MOMENT = dt.datetime(2024, 3, 10, 6, 30, tzinfo=dt.UTC)
COLUMNS: dict[str, tuple[pa.DataType, list[Any]]] = {
    "flag": (pa.bool_(), [True, False]),
    "tiny": (pa.int8(), [-128, 3, 127]),
    "small": (pa.int16(), [-300, 0, 32767]),
    "number": (pa.int32(), [7, -1, 2**31 - 1, 40]),
    "big": (pa.int64(), [7, -(2**63), 2**40, 12]),
    "single": (pa.float32(), [0.1, -0.0, 0.0, 2.5]),
    "real": (pa.float64(), [0.1, -0.0, 0.0, 1e300]),
    "price": (pa.decimal128(9, 2), [decimal.Decimal(text) for text in ["-0.05", "19.99", "0"]]),
    "wide": (pa.decimal128(30, 4), [decimal.Decimal(text) for text in ["-128", "12345678901234567890.5", "0"]]),
    "day": (pa.date32(), [dt.date(2024, 2, 29), dt.date(1969, 12, 31), dt.date(2001, 1, 1)]),
    "moment": (pa.timestamp("us", "UTC"), [MOMENT, MOMENT + dt.timedelta(days=200, milliseconds=5)]),
    "text": (pa.string(), ["Zürich", 'say "hi", twice', "a/b=c%", "北京", "back\\slash", "two\nlines"]),
    "blob": (pa.binary(), [b"\x00\xff", b"abcde"]),
}
TEXT_KEYS = ["flag", "number", "big", "real", "day", "moment", "text"]
JSON_KEYS = ["flag", "number", "big", "real", "text"]
TOGETHER = ["text,number", "day,big,flag"]


def source_table() -> pa.Table:
    rng = random.Random(1)
    columns = {}
    for name, (kind, values) in COLUMNS.items():
        weights = [1 / (rank + 1) for rank in range(len(values))]
        columns[name] = pa.array(rng.choices([*values, None], [*weights, 0.2], k=ROWS), kind)
    return pa.table(columns)


def write_with_pandas(table: pa.Table, out: Path) -> dict[str, list[str]]:
    frame = table.to_pandas(types_mapper=pd.ArrowDtype)
    frame["category"] = table["text"].to_pandas().astype("category")
    frame["unsigned"] = pd.array([[2**64 - 1, 5, 5][row % 3] for row in range(ROWS)], "uint64")
    frame["unsigned32"] = pd.array([[2**32 - 1, 5, 5][row % 3] for row in range(ROWS)], "uint32")
    frame["millis"] = table["moment"].to_pandas().dt.as_unit("ms")
    frame.to_parquet(out / "default.parquet")
    frame[["text", "big", "day"]].to_parquet(
        out / "partitioned", partition_cols=["day"], basename_template="{i}.parquet"
    )
    # With whole numbers that have gaps, pandas writes 7.0.
    table.select(TEXT_KEYS).to_pandas().to_csv(out / "default.csv")
    frame[JSON_KEYS].to_json(out / "lines.json.bz2", orient="records", lines=True)
    few = table.select(["number", "big", "text", "real"])
    encodings = {"big": "DELTA_BINARY_PACKED", "text": "DELTA_BYTE_ARRAY", "real": "BYTE_STREAM_SPLIT"}
    pq.write_table(few, out / "delta.parquet", use_dictionary=False, column_encoding=encodings)
    # Spark lacks this codec.
    pq.write_table(few, out / "brotli.parquet", compression="brotli")
    small_pages = {"data_page_size": 64, "write_batch_size": 4, "dictionary_pagesize_limit": 16, "row_group_size": 130}
    pq.write_table(few, out / "overflowing.parquet", data_page_version="2.0", compression="lz4", **small_pages)
    return {
        "default.parquet": [*frame.columns, *TOGETHER],
        "partitioned": ["day", "text", "day,big"],
        "default.csv": TEXT_KEYS,
        "lines.json.bz2": JSON_KEYS,
        "delta.parquet": few.column_names,
        "overflowing.parquet": [*few.column_names, "text,number"],
    }


def write_with_duckdb(table: pa.Table, out: Path) -> dict[str, list[str]]:
    connection = duckdb.connect()
    connection.register("source", table)
    for name, columns, options in [
        ("default.parquet", ["*"], "FORMAT parquet"),
        ("version2.parquet", ["*"], "FORMAT parquet, PARQUET_VERSION v2, COMPRESSION zstd"),
        ("partitioned", ["text", "number"], "FORMAT parquet, PARTITION_BY number, COMPRESSION gzip"),
        ("default.csv.gz", [*TEXT_KEYS], "FORMAT csv"),
        ("lines.json.zst", [*JSON_KEYS], "FORMAT json"),
    ]:
        connection.execute(f"COPY (SELECT {', '.join(columns)} FROM source) TO ? ({options})", [str(out / name)])
    return {
        "default.parquet": [*COLUMNS, *TOGETHER],
        "version2.parquet": [*COLUMNS],
        "partitioned": ["number", "text"],
        "default.csv.gz": [*TEXT_KEYS, *TOGETHER],
        "lines.json.zst": JSON_KEYS,
    }


def write_with_spark(frame: DataFrame, out: Path) -> dict[str, list[str]]:
    frame = frame.coalesce(1)
    nested = frame.withColumn("nest", F.struct("number", "text")).withColumn("list", F.array("big", "big"))
    nested.repartition(2).write.parquet(str(out / "default"))
    frame.select("big", "text").write.partitionBy("text").parquet(str(out / "partitioned"), compression="zstd")
    frame.sparkSession.conf.set("spark.sql.parquet.writeLegacyFormat", "true")
    frame.select("price", "wide").write.parquet(str(out / "legacy"), compression="lz4")
    keys = {
        "default": [*COLUMNS, *TOGETHER, "nest.text"],
        "partitioned": ["text", "big", "text,big"],
        "legacy": ["price", "wide"],
    }
    for codec in ["none", "gzip", "bzip2", "deflate", "snappy", "lz4"]:
        frame.select("number", "text").write.csv(str(out / f"csv-{codec}"), header=True, compression=codec)
        keys[f"csv-{codec}"] = ["number", "text"]
    frame.select("number", "flag", "day").write.partitionBy("flag").csv(str(out / "csv-headless"))
    nested.select(*JSON_KEYS, "nest").write.json(str(out / "json"), compression="gzip")
    return keys | {"csv-headless": ["_c0", "flag", "_c1,flag"], "json": [*JSON_KEYS, "nest.number"]}


def read(spark: SparkSession, path: Path) -> DataFrame:
    if "csv" in path.name:
        escape = "\\" if path.parent.name == "spark" else '"'
        header = "headless" not in path.name
        return spark.read.csv(str(path), header=header, inferSchema=True, multiLine=True, escape=escape)
    return spark.read.json(str(path)) if "json" in path.name else spark.read.parquet(str(path))


def spark_counts(frame: DataFrame, key: str) -> dict[str, Any]:
    keys = frame.select(*(F.col(name).alias(f"k{at}") for at, name in enumerate(key.split(","))))
    groups = keys.dropna(how="all").groupBy(*keys.columns).count().select("count", F.hash(*keys.columns)).collect()
    return {"types": [kind for _, kind in keys.dtypes], "counts_and_hashes": sorted(map(list, groups))}


def record_queries(spark: SparkSession, folder: Path, binary: str) -> None:
    """Runs the queries of `--spark-sql`, and saves their results in the ways that users do."""

    def result(*flags: str) -> DataFrame:
        command = [binary, "profile", str(folder / "spark/default"), "--spark-sql", "--name", "it's ${x}", *flags]
        return spark.sql(subprocess.run(command, capture_output=True, check=True, text=True).stdout)

    spark.conf.set("spark.sql.session.timeZone", "Asia/Kolkata")
    every_key = result(*(f"--key={key}" for key in [*COLUMNS, *TOGETHER, "nest.text"]))
    every_key.write.text(str(folder / "query/text"))
    result("--key=text", "--top=2", "--hide-values").write.text(str(folder / "query/hidden"))
    one_key = result("--key=text", "--top=2")
    one_key.write.csv(str(folder / "query/csv"), header=True)
    one_key.write.json(str(folder / "query/json"))
    pd.DataFrame({"profile": list(one_key.collect()[0])}).to_csv(folder / "query/pandas.csv")


def tidy(folder: Path) -> None:
    """Drops checksums, and the random part of Spark's file names."""
    for path in list(folder.rglob("*.crc")):
        path.unlink()
    for path in list(folder.rglob("part-*")):
        path.rename(path.with_name(path.name[:11] + path.name[path.name.index("c000") :]))


def main() -> None:
    folder, binary = Path(sys.argv[1]).resolve(), sys.argv[2]
    for name in ["spark", "pandas", "duckdb", "query"]:
        shutil.rmtree(folder / name, ignore_errors=True)
        (folder / name).mkdir(parents=True)
    start_jvm("2g")
    settings: dict[str, Any] = {"spark.sql.session.timeZone": "UTC", "spark.sql.shuffle.partitions": 1}
    settings["spark.sql.warehouse.dir"] = tempfile.gettempdir()
    spark = SparkSession.Builder().config(map=settings).getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    table = source_table()
    written = {
        "pandas": write_with_pandas(table, folder / "pandas"),
        "duckdb": write_with_duckdb(table, folder / "duckdb"),
    }
    written["spark"] = write_with_spark(read(spark, folder / "duckdb/default.parquet"), folder / "spark")
    with open(folder / "expected.jsonl", "w", encoding="utf-8") as expected:
        for writer, tables in written.items():
            for name, keys in tables.items():
                frame = read(spark, folder / writer / name)
                counts = {key: spark_counts(frame, key) for key in keys}
                print(json.dumps({"path": f"{writer}/{name}", "rows": frame.count(), "keys": counts}), file=expected)
    record_queries(spark, folder, binary)
    tidy(folder)


if __name__ == "__main__":
    main()
