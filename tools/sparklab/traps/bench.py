"""Times a topic's cases in turn, and reads from the event log what Spark did in each run."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from ..events import Json, busy_seconds
from .rows import Row

# From and to, in milliseconds since 1970, as in an event log.
Span = tuple[float, float]


@dataclass
class Lab:
    spark: SparkSession
    scratch: Path
    cleanup: ExitStack

    def java(self, name: str) -> Any:
        """A class of the JVM, such as one from Traps.java."""
        return getattr(self.spark._jvm, name)


@dataclass
class Case:
    """`run` is timed whole, unless it returns the spans to count. `seen` gives results that no log holds."""

    variant: str
    parameters: str
    rows: int
    run: Callable[[], list[Span] | None]
    settings: dict[str, str] = field(default_factory=dict)
    prepare: Callable[[], object] = lambda: None
    seen: Callable[[], dict[str, str]] = dict


def noop(frame: DataFrame) -> None:
    frame.write.format("noop").mode("overwrite").save()


def computing(build: Callable[..., DataFrame], *arguments: object) -> Callable[[], None]:
    """A run that builds a frame, which is part of the driver's time, and computes all of its columns."""
    return lambda: noop(build(*arguments))


@contextmanager
def configured(spark: SparkSession, settings: dict[str, str]) -> Iterator[None]:
    for name, value in settings.items():
        spark.conf.set(name, value)
    yield
    for name in settings:
        spark.conf.unset(name)


def timed(spark: SparkSession, case: Case) -> list[Span]:
    case.prepare()
    with configured(spark, case.settings):
        start = time.time()
        spans = case.run()
        return spans or [(start * 1000, time.time() * 1000)]


def job_seconds(events: list[Json], span: Span) -> float:
    ends = {e["Job ID"]: e["Completion Time"] for e in events if e["Event"] == "SparkListenerJobEnd"}
    starts = (e for e in events if e["Event"] == "SparkListenerJobStart" and span[0] <= e["Submission Time"] < span[1])
    return busy_seconds((e["Submission Time"], ends[e["Job ID"]]) for e in starts)


def task_counts(events: list[Json], span: Span) -> dict[str, str]:
    ends = (e for e in events if e["Event"] == "SparkListenerTaskEnd")
    tasks = [e for e in ends if span[0] <= e["Task Info"]["Launch Time"] < span[1]]
    times = [task["Task Info"]["Finish Time"] - task["Task Info"]["Launch Time"] for task in tasks]
    return {"tasks": str(len(tasks)), "task_ms": str(sum(times)), "longest_task_ms": str(max(times, default=0))}


def summary(topic: str, case: Case, spans: list[Span], seen: dict[str, str], events: list[Json]) -> Row:
    spans = sorted(spans, key=lambda span: span[1] - span[0])
    walls = [(end - start) / 1000 for start, end in spans]
    jobs = [job_seconds(events, span) for span in spans]
    driver = median(wall - job for wall, job in zip(walls, jobs, strict=True))
    given = dict(word.split("=") for word in case.parameters.split())
    seen = task_counts(events, spans[len(spans) // 2]) | seen
    return Row(topic, case.variant, given, seen, case.rows, driver, median(jobs), walls[0], walls[-1], len(spans))
