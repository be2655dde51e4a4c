"""The same work as a built-in, a JVM UDF and each kind of Python UDF."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import Any

import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.functions import arrow_udf, pandas_udf

from .bench import Case, Lab, computing, noop

ITEM = "[?&]item=(?P<item>[^&]*)"
PYTHON = ("python-pickled", "python-arrow", "pandas-apply", "pandas-vectorised", "pyarrow-compute")
JVM = ("scan-only", "builtin", "java")


def python_udf(variant: str, work: str) -> Any:
    """The functions are closures, so that the workers need not import this module."""
    forms: dict[str, tuple[Any, Any, Any, Any]] = {
        "url": (
            "string",
            lambda url: found[1] if (found := re.search(ITEM, url)) else None,
            lambda urls: urls.str.extract(ITEM)["item"],
            lambda urls: pc.extract_regex(urls, ITEM).field(0),
        ),
        "arithmetic": (
            "double",
            lambda x: x * 1.5 + 2,
            lambda x: x * 1.5 + 2,
            lambda x: pc.add(pc.multiply(x, 1.5), 2),
        ),
    }
    result, plain, vectorised, arrow = forms[work]
    applied: Any = lambda values: values.apply(plain)  # noqa: E731
    match variant:
        case "pandas-apply":
            return pandas_udf(applied, result)
        case "pandas-vectorised":
            return pandas_udf(vectorised, result)
        case "pyarrow-compute":
            return arrow_udf(arrow, result)
    return F.udf(plain, result, useArrow=variant == "python-arrow")


def result(variant: str, work: str) -> Column:
    match variant, work:
        case "scan-only", _:
            return F.col("id")
        case "java", _:
            return F.expr(f"java_{work}(id)")
        case "builtin", "url":
            return F.regexp_extract("id", ITEM.replace("?P<item>", ""), 1)
        case "builtin", _:
            return F.col("id") * 1.5 + 2
    column: Column = python_udf(variant, work)("id")
    return column


def applying(table: DataFrame, variant: str, work: str) -> Callable[[], None]:
    return computing(lambda: table.select(result(variant, work)))


def urls(lab: Lab, rows: int, width: int) -> DataFrame:
    path = str(lab.scratch / f"urls-{width}")
    url = f"rpad(concat('https://example.com/p?item=', id, '&ref='), {width}, 'x') AS id"
    lab.spark.range(rows).selectExpr(url).write.parquet(path)
    return lab.spark.read.parquet(path)


def start_up(lab: Lab) -> Iterator[Case]:
    """One row for each task. Spark keeps a pool of workers for each environment, so a new one starts cold."""
    settings, environments = lab.spark.sparkContext._jsc.sc().conf(), count()

    def run(variant: str, tasks: int, workers: str) -> None:
        settings.set("spark.python.worker.reuse", str(workers != "new-per-task").lower())
        if workers == "first-use":
            lab.spark.sparkContext.environment["POOL"] = str(next(environments))
        noop(lab.spark.range(0, tasks, 1, tasks).select(result(variant, "arithmetic")))
        lab.spark.sparkContext.environment.pop("POOL", None)
        settings.remove("spark.python.worker.reuse")

    for variant, tasks, workers in (
        ("builtin", 12, "reused"),
        ("python-pickled", 12, "reused"),
        ("pandas-vectorised", 12, "reused"),
        ("python-pickled", 6, "new-per-task"),
        ("pandas-vectorised", 2, "new-per-task"),
        ("python-pickled", 3, "first-use"),
        ("pandas-vectorised", 3, "first-use"),
    ):
        yield Case(
            variant, f"work=start-up tasks={tasks} workers={workers}", tasks, partial(run, variant, tasks, workers)
        )


def cases(lab: Lab) -> Iterator[Case]:
    lab.spark.udf.registerJavaFunction("java_url", "Traps$Url", "string")
    lab.spark.udf.registerJavaFunction("java_arithmetic", "Traps$Arithmetic", "double")
    for rows, width in ((1_200_000, 48), (600_000, 600)):
        table = urls(lab, rows, width)
        for variant in JVM + PYTHON:
            yield Case(variant, f"work=url input_bytes={width} tasks=2", rows, applying(table, variant, "url"))
    for variants, rows in ((JVM, 60_000_000), (PYTHON[:3], 3_000_000), (PYTHON[3:], 7_000_000)):
        for variant in variants:
            run = applying(lab.spark.range(rows), variant, "arithmetic")
            yield Case(variant, "work=arithmetic input_bytes=8 tasks=2", rows, run)
    yield from start_up(lab)
