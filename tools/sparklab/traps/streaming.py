"""One micro-batch: without state, with it, and joined to a static table."""

import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial

from pyspark.sql import DataFrame

from .bench import Case, Lab, Span

NO_BROADCAST = {"spark.sql.autoBroadcastJoinThreshold": "-1"}
JOINS = {
    "static-join-broadcast": {},
    "static-join-shuffled": NO_BROADCAST,
    "static-join-shuffled-no-aqe": NO_BROADCAST | {"spark.sql.adaptive.enabled": "false"},
}


def batches(lab: Lab, rows: int, keys: int, step: Callable[[DataFrame], DataFrame], count: int) -> list[Span]:
    """The spans of `count` batches after the first, which sets the query up."""
    source = lab.spark.readStream.format("rate-micro-batch").options(rowsPerBatch=rows, numPartitions=2).load()
    writer = step(source.selectExpr(f"value % {keys} AS key", "value")).writeStream.format("noop").outputMode("update")
    query = writer.option("checkpointLocation", tempfile.mkdtemp(dir=lab.scratch)).start()
    while query._jsq.isActive() and len(query._jsq.recentProgress()) <= count:
        time.sleep(0.05)
    query.stop()
    query.awaitTermination()
    done = query.recentProgress[1 : count + 1]
    starts = [datetime.fromisoformat(batch.timestamp).timestamp() * 1000 for batch in done]
    return [(start, start + batch.durationMs["triggerExecution"]) for start, batch in zip(starts, done, strict=True)]


def cases(lab: Lab) -> Iterator[Case]:
    def counted(stream: DataFrame) -> DataFrame:
        return stream.groupBy("key").count()

    def joined(static: DataFrame, variant: str, stream: DataFrame) -> DataFrame:
        return stream.join(static.hint("broadcast") if variant.endswith("broadcast") else static, "key")

    # Stopping a query cancels a batch, which Spark logs as errors.
    lab.spark.sparkContext.setLogLevel("OFF")
    for rows, count in ((5000, 12), (6_000_000, 2)):
        yield Case("stateless-batch", "", rows, partial(batches, lab, rows, 1000, lambda stream: stream, count))
    for rows, keys, partitions in ((5000, 500, 4), (5000, 500, 50), (300_000, 300_000, 4)):
        run = partial(batches, lab, rows, keys, counted, 1)
        settings = {"spark.sql.shuffle.partitions": str(partitions)}
        yield Case("stateful-batch", f"keys={keys} shuffle_partitions={partitions}", rows, run, settings)
    for rows, size, variants in ((30_000, 30_000, list(JOINS)), (400_000, 600_000, list(JOINS)[:2])):
        path = str(lab.scratch / f"static-{size}")
        lab.spark.range(size).selectExpr("id AS key", "unhex(md5(string(id))) AS label").write.parquet(path)
        static = lab.spark.read.parquet(path)
        for variant in variants:
            run = partial(batches, lab, rows, size, partial(joined, static, variant), 1)
            yield Case(variant, f"static_rows={size}", rows, run, JOINS[variant])
