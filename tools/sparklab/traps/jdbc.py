"""Reads from and writes to a real PostgreSQL."""

from collections.abc import Iterator
from functools import partial

from ..postgres import Postgres, postgres
from .bench import Case, Lab, noop

# A bigint, a date and a double. Text makes up the rest of a row.
FIXED_BYTES = 20


def options(words: str) -> dict[str, str]:
    return dict(word.split("=") for word in words.split())


def reads(lab: Lab, database: Postgres) -> Iterator[Case]:
    def run(table: str, words: str) -> None:
        noop(lab.spark.read.format("jdbc").options(**database.options, dbtable=table, **options(words)).load())

    def by_id(upper: int, partitions: int) -> str:
        return f"partitionColumn=id lowerBound=1 upperBound={upper} numPartitions={partitions}"

    by_day = "partitionColumn=day lowerBound=2024-01-01 upperBound=2024-12-26 numPartitions=16"
    one = "read-one-task"
    partitioned = [("read-partitioned", by_id(1_200_000, count)) for count in (4, 40)]
    tables = {
        (1_200_000, 36): [(one, ""), *partitioned, ("read-bounds-too-wide", by_id(6_000_000, 8))]
        + [("read-by-unindexed-date", by_day)],
        (150_000, 36): [(one, f"fetchsize={size}") for size in (20, 200, 5000)],
        (400_000, 300): [(one, ""), ("read-partitioned", by_id(400_000, 4))],
        (100_000, 1500): [(one, "")],
    }
    for (rows, width), runs in tables.items():
        table, text = f"read_{rows}_{width}", f"rpad('', {width - FIXED_BYTES}, md5(id::text))"
        database.sql(
            f"CREATE TABLE {table} AS SELECT id, date '2024-01-01' + (id % 360)::int AS day,"
            f" id * 0.5::float8 AS amount, {text} AS note FROM generate_series(1, {rows}::bigint) id;"
            f" ALTER TABLE {table} ADD PRIMARY KEY (id); VACUUM ANALYZE {table}; CHECKPOINT"
        )
        for variant, words in runs:
            yield Case(variant, f"row_bytes={width} {words}", rows, partial(run, table, words))


def writes(lab: Lab, database: Postgres) -> Iterator[Case]:
    def run(rows: int, width: int, words: str) -> None:
        text = f"rpad(hex(xxhash64(id)), {width - FIXED_BYTES}, 'x') AS note"
        frame = lab.spark.range(rows).selectExpr("id", "date '2024-01-01' AS day", "id * 0.5d AS amount", text)
        frame.write.format("jdbc").options(**database.options, dbtable="written", **options(words)).mode(
            "append"
        ).save()

    database.sql("CREATE TABLE written (id bigint, day date, amount float8, note text)")
    for rows, width, size, rewrite, more in (
        (25_000, 36, 1, "false", ""),
        (25_000, 36, 1, "true", ""),
        (120_000, 36, 20, "false", ""),
        (120_000, 36, 20, "true", ""),
        (200_000, 36, 200, "true", ""),
        (400_000, 36, 2000, "false", ""),
        (400_000, 36, 2000, "true", ""),
        (150_000, 500, 2000, "false", ""),
        (150_000, 500, 2000, "true", ""),
        (3000, 36, 1, "false", "isolationLevel=NONE"),
    ):
        words = f"batchsize={size} reWriteBatchedInserts={rewrite} {more}"
        empty = partial(database.sql, "TRUNCATE written")
        yield Case("write", f"row_bytes={width} tasks=2 {words}", rows, partial(run, rows, width, words), prepare=empty)


def cases(lab: Lab) -> Iterator[Case]:
    database = lab.cleanup.enter_context(postgres())
    yield from reads(lab, database)
    yield from writes(lab, database)
