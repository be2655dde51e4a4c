"""Runs jobs with one known fault each on local Spark, and keeps their event logs for the tests of `diagnose`.

From tools/: python -m sparklab.planted ../tests/data/logs [CASE...]
"""

import argparse
import getpass
import json
import os
import re
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pyspark
import zstandard
from pyspark import TaskContext
from pyspark.sql import SparkSession

from .session import start_jvm, start_spark

AQE = "spark.sql.adaptive."
NO_AQE = {AQE + "enabled": False}
LOW_THRESHOLD = {AQE + "skewJoin.skewedPartitionThresholdInBytes": "2m", AQE + "advisoryPartitionSizeInBytes": "1m"}
BASE = {"spark.sql.autoBroadcastJoinThreshold": -1, "spark.sql.shuffle.partitions": 16}
ENVIRONMENT = ("JVM Information", "Hadoop Properties", "System Properties", "Metrics Properties", "Classpath Entries")

Job = Callable[[SparkSession], object]


@dataclass
class Case:
    job: Job
    settings: Mapping[str, object] = field(default_factory=dict)
    cores: int = 4


def sql(query: str) -> Job:
    return lambda spark: spark.sql(query).write.format("noop").mode("overwrite").save()


def costly(*columns: str) -> str:
    """Several microseconds of work for each row."""
    digest = f"concat_ws('', {', '.join(columns)})"
    for _ in range(8):
        digest = f"sha2({digest}, 512)"
    return digest


def orders(hot: str = "id % 10 < 8", payload: str = "uuid()", rows: int = 800_000) -> str:
    return f"(SELECT if({hot}, 0, id % 20011) customer_id, {payload} note FROM range(0, {rows}, 1, 8))"


def join(left: str, how: str = "INNER", key: str = "id", select: str = "{}", rest: str = "") -> Job:
    right = f"(SELECT {key} customer_id, uuid() name FROM range(0, 20011, 1, 4))"
    work = select.format(costly("note", "name"))
    return sql(f"SELECT {work} FROM {left} {how} JOIN {right} USING (customer_id) {rest}")


def window(table: str) -> Job:
    rank = "rank() OVER (PARTITION BY customer_id ORDER BY note)"
    return sql(f"SELECT {costly('note', 'place')} FROM (SELECT note, {rank} place FROM {table})")


def regroup(rows: int, maps: int) -> Job:
    table = f"(SELECT id, uuid() a, uuid() b FROM range(0, {rows}, 1, {maps}))"
    return sql(f"SELECT * FROM {table} DISTRIBUTE BY id")


def flaky(spark: SparkSession) -> object:
    def work(index: int, rows: Iterable[int]) -> Iterable[int]:
        time.sleep(1)
        context = TaskContext.get()
        if index == 5 and context and context.attemptNumber() < 3:
            raise ConnectionError("planted")
        return rows

    return spark.sparkContext.range(800, numSlices=8).mapPartitionsWithIndex(work).count()


def slow_executor(spark: SparkSession) -> object:
    def work(rows: Iterable[int]) -> Iterable[int]:
        # A standalone executor works in a folder that is named after its number.
        time.sleep(2.5 if Path.cwd().name == "1" else 0.4)
        return rows

    return spark.sparkContext.range(6000, numSlices=60).mapPartitions(work).count()


def cluster(executors: int) -> dict[str, object]:
    return {
        "spark.master": f"local-cluster[{executors},1,1024]",
        "spark.cores.max": executors,
        "spark.scheduler.minRegisteredResourcesRatio": 1,
    }


WIDE = f"if(id % 10 < 8, '', concat({', '.join(['uuid()'] * 12)}))"
COLLECT_GARBAGE = "if(id % 40000 = 0, java_method('java.lang.System', 'gc'), '')"
CASES = {
    "healthy": Case(join(orders(hot="false"))),
    "skewed-bytes": Case(join(orders())),
    "skewed-records": Case(join(orders(payload=WIDE)), {AQE + "coalescePartitions.enabled": False}),
    "join-explosion": Case(join(orders(hot="id < 1000", rows=100_000), key="if(id < 700, 0, id)"), NO_AQE),
    "few-keys": Case(window("(SELECT id % 2 * 2 customer_id, uuid() note FROM range(0, 1200000, 1, 8))"), NO_AQE, 8),
    "tiny-tasks": Case(regroup(20_000, 4), {**NO_AQE, "spark.sql.shuffle.partitions": 2000}, 2),
    "spill": Case(
        sql("SELECT * FROM (SELECT id, uuid() note FROM range(0, 6000000, 1, 8)) DISTRIBUTE BY id SORT BY note"),
        {**NO_AQE, "spark.memory.fraction": 0.02},
        2,
    ),
    "gc": Case(sql(f"SELECT {COLLECT_GARBAGE}, sha2(string(id), 256) FROM range(0, 2000000, 1, 8)"), cores=2),
    "failures": Case(flaky, {"spark.master": "local[4,4]"}),
    "slow-host": Case(slow_executor, cluster(3)),
    "fetch-wait": Case(
        regroup(400_000, 100),
        {
            **cluster(2),
            **NO_AQE,
            "spark.sql.shuffle.partitions": 40,
            "spark.shuffle.readHostLocalDisk": False,
            "spark.reducer.maxSizeInFlight": "1m",
            "spark.reducer.maxReqsInFlight": 1,
            "spark.reducer.maxBlocksInFlightPerAddress": 1,
            "spark.shuffle.io.receiveBuffer": 1024,
            "spark.shuffle.io.sendBuffer": 1024,
        },
    ),
    "aqe-splits": Case(join(orders()), LOW_THRESHOLD),
    "aqe-full-join": Case(join(orders(), how="FULL"), LOW_THRESHOLD),
    "aqe-extra-shuffle": Case(join(orders(), select="sum(length({}))", rest="GROUP BY customer_id"), LOW_THRESHOLD),
    "aqe-one-mapper": Case(
        join(
            "(SELECT if(id < 600000, 0, id % 20011) customer_id, uuid() note FROM range(0, 1200000, 1, 2))",
        ),
        LOW_THRESHOLD,
    ),
    "aqe-hidden": Case(
        join(orders()),
        {**LOW_THRESHOLD, AQE + "advisoryPartitionSizeInBytes": "2m", "spark.sql.shuffle.partitions": 2001},
    ),
    "aqe-window": Case(window(orders())),
}


def scrubbed(lines: Iterable[str]) -> Iterator[str]:
    """The events without the machine's environment, paths, user and host, and without any database's address."""
    names = re.compile(rf"\b({re.escape(getpass.getuser())}|{re.escape(socket.gethostname())})\b")
    for event in map(json.loads, lines):
        event.update({section: {} for section in ENVIRONMENT if section in event})
        line = re.sub(r"jdbc:\w+://[\w.:/?&=%-]+", "jdbc:redacted", json.dumps(event, separators=(",", ":")))
        yield names.sub("redacted", re.sub(r"(?<![\w/.])/+[\w.-]+(/[\w.-]+)+", "/redacted", line)) + "\n"


def record(case: Case, scratch: Path) -> bytes:
    with start_spark({"cluster": {"cores": case.cores}, "spark": {**BASE, **case.settings}}, scratch) as spark:
        log = scratch / spark.sparkContext.applicationId
        case.job(spark)
    with open(log, encoding="utf-8") as lines:
        return zstandard.compress("".join(scrubbed(lines)).encode(), 19)


def use_scratch_home(scratch: Path) -> None:
    """A local cluster's workers write under SPARK_HOME, which would otherwise be the installed package."""
    home, package = scratch / "home", Path(pyspark.__file__).parent
    home.mkdir()
    (home / "RELEASE").touch()
    for part in ("bin", "jars", "python"):
        (home / part).symlink_to(package / part)
    os.environ.update(
        SPARK_HOME=str(home),
        SPARK_SCALA_VERSION="2.12" if pyspark.__version__.startswith("3.") else "2.13",
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_LOCAL_HOSTNAME="localhost",
        PYSPARK_PYTHON=sys.executable,
    )


def arguments(description: str | None, cases: Collection[str]) -> tuple[Path, list[str]]:
    """The folder for the logs, and the names of the cases to record."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="where to write CASE.zstd")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(cases)} [default: all]")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(cases):
        parser.error(f"unknown case: {', '.join(sorted(unknown))}")
    return options.folder.resolve(), options.cases or list(cases)


def keep(log: bytes, folder: Path, name: str) -> None:
    (folder / f"{name}.zstd").write_bytes(log)
    print(f"{name:20} {len(log):7} bytes", flush=True)


def main() -> None:
    folder, names = arguments(__doc__, CASES)
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        use_scratch_home(scratch)
        start_jvm("2g")
        record(CASES["healthy"], scratch)  # Warms the JVM.
        for name in names:
            keep(record(CASES[name], scratch), folder, name)


if __name__ == "__main__":
    main()
