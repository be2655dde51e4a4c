"""Which rows of a recording are remedies for which, and the strategy that leads from the one to the other."""

from collections.abc import Iterator
from fnmatch import fnmatch
from typing import NamedTuple

from .rows import Row


class Remedy(NamedTuple):
    """`baseline` and `remedy` match the start of a row's name. The two rows agree on the parameters in `same`."""

    baseline: str
    remedy: str
    strategy: str = ""
    same: str = ""


SHAPE = "columns table_columns"
WORK = "work input_bytes tasks action workers"
WIDE = "select * files=20 columns=100"
MANY = "list-and-read files=4000 folders=1 columns=4 rows=*"
FEW = "list-and-read files=4"
ONE_TASK = "read-one-task row_bytes=52 rows=*"
INSERTS = "write * tasks=2 rows=*"

REMEDIES = {
    "Column loops": [
        Remedy("loop", "select", "one-select", SHAPE),
        Remedy("loop", "withColumns", "with-columns", SHAPE),
        Remedy("loop", "reduce", "reduce", SHAPE),
        Remedy("loop", "temp-views", "temp-views", SHAPE),
        Remedy("loop", "loop-overwriting-one-column", same=SHAPE),
        Remedy("five-withColumn", "one-selectExpr", "one-select"),
        Remedy("repeated-when", "when-struct", "struct"),
        Remedy("plain-columns", "transform-array", "transform"),
    ],
    "UDFs": [
        Remedy("python-pickled", "builtin*", "udf-builtin", WORK),
        Remedy("python-pickled", "java", "udf-jvm", WORK),
        Remedy("python-pickled", "python-arrow", "udf-arrow", WORK),
        Remedy("python-pickled", "pandas-apply", same=WORK),
        Remedy("python-pickled", "pandas-vectorised", "udf-pandas", WORK),
        Remedy("python-pickled", "pyarrow-compute", "udf-pyarrow", WORK),
    ],
    "Wide scans": [
        Remedy(WIDE, "select", "prune"),
        Remedy(WIDE, "filter-unsorted"),
        Remedy("filter-unsorted", "filter-partition"),
        Remedy("filter-unsorted", "filter-sorted", "sort-table", SHAPE),
        Remedy("filter-sorted-pushdown-off", "filter-sorted", same=SHAPE),
        Remedy("filter-sorted-python-udf", "filter-sorted", "udf-builtin", SHAPE),
        Remedy("filter-sorted-python-udf", "filter-sorted-and-python-udf"),
        Remedy("*-rdd-filter-sorted", "filter-sorted", "dataframe", SHAPE),
        Remedy("jvm-rdd-filter-sorted", "jvm-rdd-filter-partition"),
    ],
    "Small files": [
        Remedy(MANY, FEW, "compact"),
        Remedy(MANY, "list-and-read files=400"),
        Remedy("list-and-read * folders=400", MANY),
        Remedy("list-and-read * maxPartitionBytes=4m", MANY, "split-size"),
        Remedy("write-as-is", "write-coalesce-2", "coalesce"),
        Remedy("write-as-is", "write-repartition-8"),
        Remedy("write-as-is", "write-repartition-by-day", "repartition"),
        Remedy("write-as-is", "write-rebalance-by-day", "rebalance"),
        Remedy("write-after-shuffle-by-id * aqe=false", "write-after-shuffle-by-id", "aqe-coalesce"),
    ],
    "Huge groups": [
        Remedy("sum", "sum-two-phase-*", same="hot_share"),
        *(
            Remedy(f"{job} hot_share=0.8", job)
            for job in ("sum", "count-distinct", "collect_list", "window-partitioned")
        ),
        Remedy("window-global", "window-partitioned", "partitioned-window", "hot_share"),
        Remedy("window-global", "window-global-top-10", "top-k"),
    ],
    "Non-equi joins": [
        Remedy("range", "range-bucketed", "range-buckets", "how broadcast"),
        Remedy("range * how=inner broadcast=off", "range * how=inner", "broadcast"),
        Remedy("range * broadcast=default", "range * how=left"),
    ],
    "JDBC": [
        Remedy(ONE_TASK, "read-partitioned", "jdbc-bounds"),
        Remedy(ONE_TASK, "read-b*", same="rows"),
        Remedy("read-bounds-*", "read-partitioned * numPartitions=10", "jdbc-bounds"),
        Remedy("read-one-task * fetchsize=10", "read-one-task", "jdbc-fetch-size", "rows"),
        Remedy("read-text", "read-text-dropped-*", "prune"),
        Remedy("write * batchsize=1 reWrite*=false", "write * batchsize=*0 reWrite*=false", "jdbc-batch-size"),
        Remedy("write * reWrite*=false", "write * reWrite*=true", "jdbc-rewrite", "batchsize"),
        Remedy(INSERTS, "write * rewriteBatchedStatements=true"),
        Remedy("write * isolationLevel=NONE", INSERTS),
    ],
    "Streaming": [
        Remedy("stateful-batch * shuffle_partitions=200", "stateful-batch", "state-partitions"),
        Remedy("static-join-shuffled", "static-join-broadcast", "broadcast", "static_rows rows"),
        Remedy("static-join-no-hint", "static-join-broadcast", same="static_rows rows"),
        Remedy("static-join-shuffled-no-aqe", "static-join-shuffled", same="static_rows rows"),
    ],
}


def pairs(rows: list[Row], remedies: list[Remedy]) -> Iterator[tuple[Row, Row, str]]:
    def named(pattern: str) -> list[Row]:
        found = [row for row in rows if fnmatch(f"{row.name} ", f"{pattern} *")]
        if not found:
            raise SystemExit(f"no row of the recording matches `{pattern}`")
        return found

    def shared(row: Row, names: str) -> list[object]:
        return [row.topic, *(row.rows if name == "rows" else row.given.get(name) for name in names.split())]

    for baseline, remedy, strategy, same in remedies:
        for before in named(baseline):
            for after in named(remedy):
                if after != before and shared(before, same) == shared(after, same):
                    yield before, after, strategy
