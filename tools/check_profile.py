"""Profiles a Parquet table, simulates a repartition by one key, and compares that with the same job on local Spark.

    python check_profile.py ../target/release/skewsim flights.parquet tailnum dest origin,dest

Each key is also profiled by the query of `--spark-sql`, whose counts must be the same.
"""

import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from sparklab.session import start_jvm

PARTITIONS = 200


def skewsim(*arguments: object) -> str:
    return subprocess.run([sys.argv[1], *map(str, arguments)], capture_output=True, check=True, text=True).stdout


def simulated(profile: Path, key: str) -> tuple[list[int], int]:
    """The rows of each partition, and the bytes of the shuffle."""
    step = f'{{ op = "repartition", by = {json.dumps(key.split(","))}, partitions = {PARTITIONS} }}'
    scenario = profile.with_name("job.toml")
    scenario.write_text(f'[tables.t]\nprofile = "{profile.name}"\npartitions = 1\n[job]\nfrom = "t"\nsteps = [{step}]')
    skewsim("run", scenario, "--strategy", "as-is", "--no-charts", "--out", profile.parent)
    with open(profile.with_name("tasks.csv"), newline="", encoding="utf-8") as file:
        tasks = list(csv.DictReader(file))[-PARTITIONS:]
    return [int(task["shuffle_read_rows"]) for task in tasks], sum(int(task["shuffle_read_bytes"]) for task in tasks)


def measured(spark: SparkSession, table: str, key: str) -> tuple[list[int], int]:
    shuffled = spark.read.parquet(table).repartition(PARTITIONS, *key.split(","))
    rows = {row[0]: row[1] for row in shuffled.groupBy(F.spark_partition_id()).count().collect()}
    spark.conf.set("spark.sql.adaptive.enabled", "false")
    execution = shuffled._jdf.queryExecution()
    execution.toRdd().count()
    size = execution.executedPlan().metrics().apply("shuffleBytesWritten").value()
    spark.conf.unset("spark.sql.adaptive.enabled")
    return [rows.get(partition, 0) for partition in range(PARTITIONS)], size


def main() -> None:
    table, keys = str(Path(sys.argv[2]).resolve()), sys.argv[3:]
    start_jvm("2g")
    spark = SparkSession.Builder().config("spark.sql.warehouse.dir", tempfile.gettempdir()).getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    print(
        f"Spark {spark.version}\n\n| key | rows in another partition | shuffle bytes, simulated / real |\n|:--|--:|--:|"
    )
    for key in keys:
        with tempfile.TemporaryDirectory() as folder:
            own = json.loads(
                skewsim("profile", table, "--key", key, "--name", "t", "--out", folder, "--format", "json")
            )
            rows, size = simulated(Path(folder, "t.profile.json"), key)
        sparks = json.loads(spark.sql(skewsim("profile", table, "--key", key, "--spark-sql")).collect()[0][0])
        a, b = (profile["keys"][key] for profile in (own, sparks))
        counts = [([top["count"] for top in side["top"]], side["nulls"], side["distinct"]) for side in (a, b)]
        if counts[0] != counts[1]:
            raise SystemExit(f"{key}: the query's counts differ")
        real_rows, real_size = measured(spark, table, key)
        moved = sum(abs(ours - real) for ours, real in zip(rows, real_rows, strict=True)) / 2 / own["rows"]
        print(f"| `{key}` | {moved:.2%} | {size / real_size:.2f} |")


if __name__ == "__main__":
    main()
