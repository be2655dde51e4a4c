"""A join on a range, as it is and with an equality on a bucket."""

from collections.abc import Iterator

from pyspark.sql import DataFrame, SparkSession

from .bench import Case, Lab, computing

WIDTH = 1000


def joined(spark: SparkSession, variant: str, rows: int, ranges: int, how: str) -> DataFrame:
    """The ranges lie end to end, so each point is in one."""
    left = spark.range(rows).selectExpr("id", f"pmod(xxhash64(id), {ranges * WIDTH}) AS ts")
    right = spark.range(ranges).selectExpr(f"id * {WIDTH} AS start", f"(id + 1) * {WIDTH} AS stop")
    if variant == "range":
        return left.join(right, (left.ts >= right.start) & (left.ts < right.stop), how)
    left = left.selectExpr("*", f"ts div {WIDTH} AS bucket")
    right = right.selectExpr("*", f"explode(sequence(start div {WIDTH}, (stop - 1) div {WIDTH})) AS bucket")
    return left.join(right, (left.bucket == right.bucket) & (left.ts >= right.start) & (left.ts < right.stop), how)


def cases(lab: Lab) -> Iterator[Case]:
    for variant, rows, ranges, how, broadcast in (
        ("range", 1_000_000, 500, "inner", "default"),
        ("range", 150_000, 8000, "inner", "default"),
        ("range", 150_000, 3000, "left", "off"),
        ("range", 100_000, 500, "inner", "off"),
        ("range", 20_000, 3000, "inner", "off"),
        ("range", 40_000, 3000, "full", "default"),
        ("range-bucketed", 1_000_000, 500, "inner", "default"),
        ("range-bucketed", 150_000, 8000, "inner", "default"),
        ("range-bucketed", 1_000_000, 500, "inner", "off"),
    ):
        settings = {"spark.sql.autoBroadcastJoinThreshold": "-1"} if broadcast == "off" else {}
        run = computing(joined, lab.spark, variant, rows, ranges, how)
        yield Case(variant, f"right_rows={ranges} how={how} broadcast={broadcast}", rows, run, settings)
