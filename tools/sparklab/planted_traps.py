"""Runs jobs with one trap each, and their healthy counterparts, and keeps their event logs for the tests of `diagnose`.

From tools/: python -m sparklab.planted_traps ../tests/data/logs/traps [CASE...]
"""

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from functools import partial, reduce
from multiprocessing import get_context
from pathlib import Path

from py4j.protocol import Py4JJavaError
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from .planted import NO_AQE, Case, Job, arguments, keep, orders, record, sql, use_scratch_home
from .postgres import JAR, Postgres, postgres
from .session import start_jvm

SPARK_DEFAULTS: dict[str, object] = {
    "spark.sql.files.maxPartitionBytes": "128m",
    "spark.sql.files.openCostInBytes": "4m",
    "spark.sql.autoBroadcastJoinThreshold": "10m",
}
NO_BROADCAST = {"spark.sql.autoBroadcastJoinThreshold": -1}
NO_UI = {"spark.ui.enabled": False, "spark.ui.showConsoleProgress": False}
DATABASE_ROWS = 4_000_000
# Tables are named relative to the scratch folder.
DAYS = "SELECT id % 10 day, id a, xxhash64(id) b, xxhash64(id, 1) c FROM range(0, {rows}, 1, {tasks})"
URLS = "SELECT concat('item?id=', id, '&campaign=', id % 977, '&page=', id % 31) url FROM range(0, 5000000, 1, 4)"

Frame = Callable[[SparkSession], DataFrame]


def case(job: Job, settings: Mapping[str, object] | None = None, cores: int = 2) -> Case:
    return Case(job, {**SPARK_DEFAULTS, **(settings or {})}, cores)


def computed(frame: Frame) -> Job:
    return lambda spark: frame(spark).write.format("noop").mode("overwrite").save()


def make_tables(spark: SparkSession) -> None:
    """Many files are copies of one, which is far quicker than writing each."""

    def copies(rows: int, paths: list[str]) -> None:
        spark.sql(DAYS.format(rows=rows, tasks=1)).drop("day").write.mode("overwrite").parquet("original")
        for path in map(Path, paths):
            path.parent.mkdir(parents=True, exist_ok=True)
            os.link(next(Path("original").glob("*.parquet")), path)

    copies(500, [f"small/{at}.parquet" for at in range(8000)])
    copies(1_000_000, [f"large/{at}.parquet" for at in range(32)])
    copies(500, [f"folders/day={at}/0.parquet" for at in range(1200)])
    wide = spark.range(0, 100_000, 1, 1).select("id", *(F.xxhash64("id", F.lit(n)).alias(f"c{n}") for n in range(60)))
    wide.write.parquet("one-wide")
    Path("wide").mkdir()
    for at in range(40):
        os.link(next(Path("one-wide").glob("*.parquet")), f"wide/{at}.parquet")


def products(count: int) -> dict[str, Column]:
    return {f"c{n}": F.col("id") * n for n in range(count)}


def column_loop(spark: SparkSession, count: int = 400) -> DataFrame:
    return reduce(lambda frame, column: frame.withColumn(*column), products(count).items(), spark.range(200_000))


def one_select(spark: SparkSession, pause: float = 0) -> DataFrame:
    time.sleep(pause)
    return spark.range(200_000).select("*", *(column.alias(name) for name, column in products(400).items()))


def python_udf(spark: SparkSession) -> DataFrame:
    campaign = F.udf(lambda url: url.partition("campaign=")[2].partition("&")[0])
    return spark.sql(URLS).select(campaign("url"))


def udf_after_hot_key(spark: SparkSession) -> DataFrame:
    customers = spark.range(20_011).withColumnRenamed("id", "customer_id")
    joined = spark.sql(f"SELECT * FROM {orders(hot='id % 10 < 9', rows=3_000_000)}").join(customers, "customer_id")
    return joined.select(F.udf(lambda note: note.upper())("note"))


def udf_filter(spark: SparkSession) -> DataFrame:
    return spark.read.parquet("wide").where(F.udf(lambda value: value < 2000, "boolean")("id"))


def rdd_scan(spark: SparkSession) -> object:
    rows = spark.read.parquet("wide/0.parquet").rdd
    return rows.filter(lambda row: row[0] < 2000).map(lambda row: row[1] % 10).sum()


def write_days(rebalanced: bool) -> Job:
    def write(spark: SparkSession) -> None:
        days = spark.sql(DAYS.format(rows=500_000, tasks=40))
        (days.hint("rebalance", "day") if rebalanced else days).write.partitionBy("day").parquet("written")
        shutil.rmtree("written")

    return write


def collect(hot: str, rows: int, value: str) -> Job:
    table = f"SELECT if({hot}, 0, id % 10007) customer_id, {value} note FROM range(0, {rows}, 1, 16)"
    return sql(f"SELECT customer_id, sort_array(collect_list(note)) FROM ({table}) GROUP BY customer_id")


def failing(job: Job) -> Job:
    def run(spark: SparkSession) -> None:
        try:
            job(spark)
        except Py4JJavaError:
            return
        raise SystemExit("the job was meant to fail")

    return run


def ranked(window: str, rest: str = "") -> Job:
    table = "(SELECT id % 10007 customer_id, uuid() note FROM range(0, 2500000, 1, 8))"
    return sql(f"SELECT * FROM (SELECT *, row_number() OVER ({window} ORDER BY note) place FROM {table}) {rest}")


def range_join(rows: int, more: str = "") -> Job:
    events = f"(SELECT id * 7919 % 2000000 ts FROM range(0, {rows}, 1, 4))"
    ranges = "(SELECT id * 1000 first, id * 1000 + 1000 last FROM range(0, 2000, 1, 1))"
    return sql(f"SELECT * FROM {events} JOIN {ranges} ON ts >= first AND ts < last {more}")


def stream(frame: Callable[[DataFrame], DataFrame], batches: int, trigger: str, **source: int) -> Job:
    def run(spark: SparkSession) -> None:
        writer = frame(spark.readStream.format("rate").options(**source).load()).writeStream
        writer = writer.format("noop").outputMode("update").trigger(processingTime=trigger)
        query = writer.option("checkpointLocation", tempfile.mkdtemp(dir=".")).start()
        while query.isActive and len(query.recentProgress) < batches:
            time.sleep(0.05)
        query.stop()

    return run


def counts(rows: DataFrame) -> DataFrame:
    return rows.groupBy((F.col("value") % 1000).alias("device")).count()


def slow_rows(rows: DataFrame) -> DataFrame:
    """A millisecond for each row, so two slots get through under 2,000 a second."""
    return rows.selectExpr("java_method('java.lang.Thread', 'sleep', 1L + 0 * value)")


def database_cases(server: Callable[[], Postgres]) -> dict[str, Case]:
    def read(**options: str | int) -> Job:
        table = {"dbtable": "orders", **options}
        return computed(lambda spark: spark.read.format("jdbc").options(**server().options, **table).load())

    def strides(upper: int) -> Job:
        return read(partitionColumn="id", lowerBound=1, upperBound=upper, numPartitions=8)

    def write(rows: int, **options: str | int) -> Job:
        def run(spark: SparkSession) -> None:
            writer = spark.sql(DAYS.format(rows=rows, tasks=2)).write.format("jdbc").mode("overwrite")
            writer.options(dbtable="copied", **server().options, **options).save()

        return run

    return {
        "jdbc-one-task": case(read(), cores=4),
        "jdbc-bounds": case(strides(50 * DATABASE_ROWS), cores=4),
        "jdbc-narrow-bounds": case(strides(DATABASE_ROWS // 10), cores=4),
        "jdbc-partitioned": case(strides(DATABASE_ROWS), cores=4),
        "jdbc-row-writes": case(write(200_000, batchsize=1)),
        "jdbc-batched-writes": case(write(1_000_000)),
    }


CASES = {
    "column-loop": case(computed(column_loop)),
    "explained-loop": case(computed(partial(column_loop, count=300)), {"spark.sql.ui.explainMode": "extended"}),
    "one-select": case(computed(one_select)),
    "driver-sleeps": case(computed(partial(one_select, pause=8))),
    "python-udf": case(computed(python_udf)),
    "built-in": case(sql(f"SELECT regexp_extract(url, 'campaign=([^&]*)') FROM ({URLS})")),
    "udf-after-hot-key": case(computed(udf_after_hot_key), {**NO_AQE, **NO_BROADCAST}, 4),
    "small-files": case(computed(lambda spark: spark.read.parquet("small"))),
    "few-files": case(computed(lambda spark: spark.read.parquet("large"))),
    "file-listing": case(computed(lambda spark: spark.read.parquet("folders").where("day = 7"))),
    "small-writes": case(write_days(rebalanced=False)),
    "rebalanced-write": case(write_days(rebalanced=True)),
    "udf-filter": case(computed(udf_filter)),
    "rdd-scan": case(rdd_scan),
    "pushed-filter": case(computed(lambda spark: spark.read.parquet("wide").where("id < 2000"))),
    "huge-group": case(collect("id % 10 < 8", 3_000_000, "uuid()"), NO_AQE, 4),
    "global-window": case(ranked(""), cores=4),
    "top-k": case(ranked("", "WHERE place <= 10"), cores=4),
    "nested-loop": case(range_join(1_500_000)),
    "cartesian": case(range_join(100_000), NO_BROADCAST),
    "range-buckets": case(range_join(1_500_000, "AND ts div 1000 = first div 1000")),
    "stream-state": case(stream(counts, 3, "1 second", rowsPerSecond=1000), {"spark.sql.shuffle.partitions": 100}),
    "stream-backlog": case(stream(slow_rows, 5, "1 second", rowsPerSecond=2500)),
    "stream-no-trigger": case(stream(slow_rows, 5, "0 seconds", rowsPerSecond=2500)),
    "stream-healthy": case(stream(counts, 6, "1 second", rowsPerSecond=1000), {"spark.sql.shuffle.partitions": 2}),
    "group-out-of-memory": case(
        failing(collect("id % 10 < 8", 1_500_000, "repeat(uuid(), 16)")),
        {**NO_AQE, "spark.executor.killOnFatalError.depth": 0},
    ),
}
# Each is the first thing that a JVM does, as under spark-submit, so that loading classes adds to the driver's time.
COLD_CASES = {
    "cold-column-loop": case(computed(column_loop), NO_UI),
    "cold-one-select": case(computed(one_select), NO_UI),
    "cold-driver-sleeps": case(computed(partial(one_select, pause=8)), NO_UI),
}


def record_cold(name: str, scratch: Path) -> bytes:
    return record(COLD_CASES[name], scratch)


def main() -> None:
    cases = database_cases(lambda: server) | CASES
    folder, names = arguments(__doc__, cases | COLD_CASES)
    os.environ["PYSPARK_SUBMIT_ARGS"] = f"--driver-class-path {JAR} pyspark-shell"
    with tempfile.TemporaryDirectory() as temporary, chdir(temporary):
        scratch = Path(temporary)
        use_scratch_home(scratch)
        for name in filter(COLD_CASES.__contains__, names):
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                keep(process.submit(record_cold, name, scratch).result(), folder, name)
        if not (names := [name for name in names if name in cases]):
            return
        with postgres() as server:
            start_jvm("2g")
            if any(name.startswith("jdbc") for name in names):
                server.sql(
                    "CREATE UNLOGGED TABLE orders AS SELECT id, id % 20011 customer_id, md5(id::text) note "
                    f"FROM generate_series(1, {DATABASE_ROWS}) id; CREATE INDEX ON orders (id); VACUUM ANALYZE orders"
                )
            record(case(make_tables), scratch)  # It warms the JVM too.
            for name in names:
                keep(record(cases[name], scratch), folder, name)


if __name__ == "__main__":
    main()
