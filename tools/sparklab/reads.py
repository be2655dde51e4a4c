"""How much of its tables a piece of code reads, by Spark's own metrics, and how much skewsim expects it to."""

import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pyspark.sql import SparkSession

# Files that differ in a few rows differ in size by less than this.
SLACK = 1.05
# Spark's input bytes leave out vectored reads. The indexes that a pushed filter consults would outweigh a tiny table,
# and so would reading ahead.
SETTINGS = {"spark.buffer.size": 512} | {
    f"spark.hadoop.parquet.{name}.enabled": False
    for name in ("hadoop.vectored.io", "filter.dictionary", "filter.columnindex", "filter.bloom")
}


@dataclass
class Reads:
    files: float = 0
    size: float = 0

    def is_paid_for(self, plain: "Reads", expected: "Reads", expected_plain: "Reads") -> bool:
        """Whether it reads what the plain job does, or more only where the prediction has more too."""
        return all(
            own <= SLACK * before or predicted > predicted_before
            for own, before, predicted, predicted_before in [
                # An RDD's files have no metric.
                (self.files if plain.files else 0, plain.files, expected.files, expected_plain.files),
                (self.size, plain.size, expected.size, expected_plain.size),
            ]
        )


def expected(outcome: dict[str, Any]) -> Reads:
    """From a strategy's JSON. A log's stages have no such figures, so there each counts as one."""
    stages = outcome["stages"]

    def total(*costs: str) -> float:
        return float(sum(stage["work"].get(cost, 0) for stage in stages for cost in costs))

    logged = sum(not stage["parents"] for stage in stages)
    return Reads(
        round(total("file_open", "columnar_file")) or logged,
        round(total("scan_byte") + 8 * total("scan_value")) or logged,
    )


def items(sequence: Any) -> Iterator[Any]:
    """Of a Scala collection."""
    cursor = sequence.iterator()
    while cursor.hasNext():
        yield cursor.next()


class Meter:
    """Adds up what the jobs of one thread read while `counting` is open."""

    def __init__(self, spark: SparkSession) -> None:
        self.spark, self.group = spark, str(uuid.uuid4())
        session: Any = spark._jsparkSession
        self.queries = session.sharedState().statusStore()
        self.first_query = self.queries.executionsCount()

    @contextmanager
    def counting(self) -> Iterator[None]:
        self.spark.sparkContext.setJobGroup(self.group, self.group)
        try:
            yield
        finally:
            self.spark.sparkContext.setJobGroup("", "")

    def reads(self) -> Reads:
        context: Any = self.spark.sparkContext._jsc.sc()
        context.listenerBus().waitUntilEmpty()
        tracker, reads = self.spark.sparkContext.statusTracker(), Reads()
        jobs = [tracker.getJobInfo(job) for job in tracker.getJobIdsForGroup(self.group)]
        for stage in {stage for job in jobs if job for stage in job.stageIds}:
            reads.size += context.statusStore().lastStageAttempt(stage).inputBytes()
        for query in items(self.queries.executionsList(self.first_query, 1000)):
            if query.description() == self.group:
                reads.files += self.files(query)
        return reads

    def files(self, query: Any) -> int:
        named = re.findall(r"SQLPlanMetric\(number of files read,(\d+),", query.metrics().mkString())
        values = dict(
            re.findall(r"(\d+) -> ([\d,]+)", self.queries.executionMetrics(query.executionId()).mkString(";"))
        )
        return sum(int(values.get(metric, "0").replace(",", "")) for metric in set(named))
