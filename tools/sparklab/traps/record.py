"""Runs the traps on Spark's `local[2]` and on PostgreSQL, and adds their rows to a recording."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pyspark

from ..postgres import JAR
from ..session import start_jvm, start_spark
from . import columns, files, groups, jdbc, joins, rows, scans, streaming, udfs
from .bench import Lab, Span, noop, summary, timed

TOPICS = {
    "columns": [columns.cases],
    "udfs": [udfs.cases],
    "scans": [scans.cases, files.cases],
    "groups": [groups.cases],
    "joins": [joins.cases],
    "jdbc": [jdbc.cases],
    "streaming": [streaming.cases],
}
# Spark's own packing of files, which the other measurements turn off.
PACKING = {"spark.sql.files.maxPartitionBytes": "128m", "spark.sql.files.openCostInBytes": "4m"}
SESSION = {"cluster": {"cores": 2}, "spark": PACKING}


@contextmanager
def warm_jvm() -> Iterator[None]:
    """Starts a JVM that has Traps.java and the JDBC driver, and runs the planner until it is compiled."""
    with tempfile.TemporaryDirectory() as folder:
        jars = Path(pyspark.__file__).with_name("jars") / "*"
        source = Path(__file__).with_name("Traps.java")
        subprocess.run(["javac", "-proc:none", "-cp", jars, "-d", folder, source], check=True)
        os.environ["PYSPARK_PYTHON"] = sys.executable
        os.environ["SPARK_DIST_CLASSPATH"] = f"{folder}:{JAR}"
        start_jvm("6g")
        with start_spark(SESSION, Path(folder)) as spark:
            for _ in range(60):
                noop(columns.added(spark.range(1000), "loop", 10).groupBy("c1").count())
        yield


def measure(topic: str, runs: int) -> list[rows.Row]:
    """The cases take turns, so that a slow minute falls on all alike. The first round only warms up."""
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        with start_spark(SESSION, scratch) as spark, ExitStack() as cleanup:
            log = scratch / spark.sparkContext.applicationId
            cases = [case for part in TOPICS[topic] for case in part(Lab(spark, scratch, cleanup))]
            spans: list[list[Span]] = [[] for _ in cases]
            for case in cases:
                timed(spark, case)
            for _ in range(runs):
                for own, case in zip(spans, cases, strict=True):
                    own += timed(spark, case)
            seen = [case.seen() for case in cases]
        with open(log, encoding="utf-8") as lines:
            events = [json.loads(line) for line in lines if line.startswith('{"Event":"SparkListener')]
    return [summary(topic, *each, events) for each in zip(cases, spans, seen, strict=True)]


def record(path: Path, topic: str, runs: int) -> None:
    earlier = rows.read(path) if path.exists() else []
    rows.write(path, sorted(earlier + measure(topic, runs), key=lambda row: list(TOPICS).index(row.topic)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path)
    parser.add_argument("--topic", action="append", choices=TOPICS, help="repeatable; default: all")
    parser.add_argument("--runs", type=int, default=3, help="timed rounds after the warm-up")
    options = parser.parse_args()
    with warm_jvm():
        for topic in options.topic or TOPICS:
            record(options.recording, topic, options.runs)


if __name__ == "__main__":
    main()
