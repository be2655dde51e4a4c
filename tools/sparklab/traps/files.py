"""Small files: listing them, reading them, and the writes that make them."""

import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from pyspark.sql import DataFrame

from .bench import Case, Lab, noop
from .scans import write_longs

WRITES: dict[str, Callable[[DataFrame], DataFrame]] = {
    "write-as-is": lambda frame: frame,
    "write-coalesce-2": lambda frame: frame.coalesce(2),
    "write-repartition-by-day": lambda frame: frame.repartition("day"),
}


def reads(lab: Lab) -> Iterator[Case]:
    def run(path: str) -> None:
        noop(lab.spark.read.schema("c0 long, c1 long, c2 long").parquet(path))

    rows = 6_000_000
    for files, folders in ((6, 1), (1000, 1), (2400, 1), (1000, 250)):
        path = write_longs(lab.scratch / f"small-{files}-{folders}", rows, 3, files, folders)
        yield Case("list-and-read", f"files={files} folders={folders} columns=3", rows, partial(run, path))
    split = {"spark.sql.files.maxPartitionBytes": "8m"}
    run_split = partial(run, str(lab.scratch / "small-1000-1"))
    yield Case("list-and-read", "files=1000 folders=1 columns=3 maxPartitionBytes=8m", rows, run_split, split)


def writes(lab: Lab) -> Iterator[Case]:
    rows, tasks, days = 800_000, 12, 7
    table = lab.spark.range(0, rows, 1, tasks).selectExpr("id", f"pmod(hash(id), {days}) AS day", "xxhash64(id) AS x")

    def run(variant: str, path: Path) -> None:
        WRITES[variant](table).write.partitionBy("day").parquet(str(path))

    def written(path: Path) -> dict[str, str]:
        return {"files": str(len(list(path.glob("*/*.parquet"))))}

    for variant in WRITES:
        path = lab.scratch / variant
        parameters = f"input_tasks={tasks} days={days} shuffle_partitions=24 aqe=true"
        settings, empty = {"spark.sql.shuffle.partitions": "24"}, partial(shutil.rmtree, path, ignore_errors=True)
        yield Case(variant, parameters, rows, partial(run, variant, path), settings, empty, partial(written, path))


def cases(lab: Lab) -> Iterator[Case]:
    yield from reads(lab)
    yield from writes(lab)
