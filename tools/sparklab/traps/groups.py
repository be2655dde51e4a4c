"""Huge groups: aggregates and windows with a hot key, and a window on one task."""

from collections.abc import Iterator

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from .bench import Case, Lab, computing

KEYS, TASKS = 20_000, 6


def grouped(table: DataFrame, variant: str) -> DataFrame:
    match variant:
        case "sum":
            return table.groupBy("key").sum("value")
        case "sum-two-phase-8-salts":
            salted = table.groupBy("key", (F.rand(1) * 8).cast("int")).agg(F.sum("value").alias("part"))
            return salted.groupBy("key").sum("part")
        case "collect_list":
            return table.groupBy("key").agg(F.collect_list("value"))
    window = Window.partitionBy(*(["key"] if "partitioned" in variant else [])).orderBy("value")
    ranked = table.withColumn("rank", F.row_number().over(window))
    return ranked.where("rank <= 5") if variant.endswith("top-5") else ranked


def cases(lab: Lab) -> Iterator[Case]:
    for variant, hot, rows in (
        ("sum", 0.6, 18_000_000),
        ("sum-two-phase-8-salts", 0.6, 18_000_000),
        ("collect_list", 0.6, 2_000_000),
        ("window-partitioned", 0, 2_000_000),
        ("window-partitioned", 0.6, 2_000_000),
        ("window-partitioned-top-5", 0.6, 2_000_000),
        ("window-global", 0, 2_000_000),
        ("window-global", 0, 5_000_000),
        ("window-global-top-5", 0, 2_000_000),
        ("window-global-top-5", 0, 12_000_000),
    ):
        key = f"if(pmod(hash(id), 100) < {hot * 100}, -1, pmod(xxhash64(id), {KEYS})) AS key"
        table = lab.spark.range(0, rows, 1, TASKS).selectExpr(key, "xxhash64(id, 1) % 1000000000 AS value")
        yield Case(variant, f"hot_share={hot} keys={KEYS} map_tasks={TASKS}", rows, computing(grouped, table, variant))
