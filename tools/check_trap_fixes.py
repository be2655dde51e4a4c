"""Checks on real Spark the generated fixes for the traps that are not skew, in PySpark and in SQL.

A fix that keeps the result must return the plain job's rows, and any other what it promises. Where a fix is about the
plan, Spark's plan is checked too. It needs `javac` for the JVM UDFs, and starts a PostgreSQL for JDBC.

    python tools/check_trap_fixes.py target/debug/skewsim [CASE...]
"""

import datetime
import json
import os
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pyspark
from check_fixes import (
    NOON,
    ODD_KEY,
    ODD_TABLE,
    SKIPPED,
    Case,
    Checker,
    Table,
    arguments,
    check_all,
    contents,
    planned,
    tables,
)
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from sparklab.postgres import JAR, Postgres, postgres
from sparklab.reads import Meter

Rows = Counter[Any]
HAS_ARROW_UDFS = not pyspark.__version__.startswith(("3.", "4.0."))
ODD_DATABASE_TABLE = 'the "odd" table; --'
DAY = datetime.date(1970, 1, 1)
FACTS = """[tables.facts]
rows = 1e8
payload = "80b"
columns = 10
keys.id = { distinct = 100, hot = [0.4] }
keys.day = { type = "int", distinct = 6 }
"""
DIMS = """[tables.dims]
rows = 1e3
payload = "8b"
keys.id = { type = "int", distribution = "unique" }
keys.day = { type = "int", distinct = 6 }
"""
ODD = f"""[tables.{ODD_TABLE}]
rows = 1e6
keys.{json.dumps(ODD_KEY)} = {{ type = "string", distinct = 9 }}
"""
NEEDED = '{ columns = ["amount", "salt"] }'
UDF_PLANS = {
    "udf-builtin": "^(?!(.|\n)*(EvalPython|UDF))",
    "udf-jvm": "^(?!(.|\n)*EvalPython)",
    "udf-pandas": "ArrowEvalPython",
    "udf-arrow": "ArrowEvalPython",
    **({"udf-pyarrow": "ArrowEvalPython"} if HAS_ARROW_UDFS else {}),
    "as-is": "BatchEvalPython",
}


def interval_tables() -> Iterator[Table]:
    """Intervals that overlap, repeat, span many buckets, and are empty, reversed or NULL, on both sides of zero."""
    ends = [(-25, -3), (-3, 4), (0, 10), (0, 10), (9, 31), (12, 12), (20, 15), (None, 5), (5, None), (90, 99), (39, 40)]
    points = [*range(-30, 45), 7, 7, None, None]
    forms: dict[str, Callable[[int], Any]] = {
        "long": lambda number: number,
        "date": lambda number: DAY + datetime.timedelta(days=number),
        "timestamp": lambda number: NOON + datetime.timedelta(microseconds=number),
        # From before the hour that the session's zone skips until after it.
        "timestamp_ntz": lambda number: SKIPPED + datetime.timedelta(minutes=3 * number),
    }
    for kind, form in forms.items():
        starts, stops, at = (
            [None if n is None else form(n) for n in each] for each in (*zip(*ends, strict=True), points)
        )
        yield Table(f"{kind}_points", f"{kind}_points_payload", {"at": (kind, at)})
        yield Table(f"{kind}_spans", f"{kind}_spans_payload", {"start": (kind, starts), "end": (kind, stops)})
    yield Table(
        "visits",
        "visits_payload",
        {"at": ("long", points[:11])}
        | {
            name: ("long", list(values)) for name, values in zip(("start", "end"), zip(*ends, strict=True), strict=True)
        },
    )


def only(rows: Rows, *names: str) -> Rows:
    return Counter(frozenset(cell for cell in row if cell[0] in names) for row in rows.elements())


def column_cases() -> Iterator[Case]:
    styles = ["one-select", "with-columns", "reduce", "temp-views"]
    products = ", ".join(f"id * {n} AS added_{n}" for n in (1, 2, 3))
    steps = '{ op = "columns", count = 3 }'
    yield Case("columns", "facts", steps, [*styles, "transform"], f"SELECT *, {products} FROM facts", tables=FACTS)
    steps = '{ op = "columns", count = 3, expression = "when" }'
    wide = FACTS.replace("keys.id", "keys.salt").replace("distinct = 100", "distinct = 1e15")
    yield Case("conditional-columns", "facts", steps, ["one-select", "struct", "transform"], tables=wide)
    steps = '{ op = "columns", count = 4, overwrite = true }'
    yield Case("one-column", "facts", steps, styles, "SELECT *, id * 10 AS added FROM facts", tables=FACTS)
    steps = '{ op = "columns", count = 700, overwrite = true, style = "select" }'
    yield Case("one-deep-column", "facts", steps, [], "SELECT *, id * 245350 AS added FROM facts", tables=FACTS)
    steps = '{ op = "columns", count = 2 }, { op = "aggregate", by = "day", of = "added" }'
    yield Case("columns-then-sum", "facts", steps, ["two-phase"], tables=FACTS)
    yield Case("awkward-columns", ODD_TABLE, '{ op = "columns", count = 2 }', ["temp-views"], tables=ODD)
    made = """[tables.made]
        generated = true
        rows = 300
        partitions = 2
        columns = 3
        keys.id = { distribution = "unique", offset = 5 }
        keys.day = { type = "date", distinct = 90, hot = [0.5], nulls = 0.2 }
        keys.at = { type = "timestamp_ntz", distinct = 90 }
        """
    steps = '{ op = "filter", column = "id", keep = 0.5 }, { op = "columns", count = 2 }'
    halves = {"as-is": lambda _, rows: only(rows, "id") == Counter(frozenset([("id", n)]) for n in range(5, 155))}
    yield Case("generated", "made", steps, ["one-select"], tables=made, promises=halves)


def udf_cases() -> Iterator[Case]:
    ports = [name for name in UDF_PLANS if name != "as-is"]
    for name, step, plain in [
        ("arithmetic", 'op = "udf", work = "arithmetic", of = "day"', "SELECT *, day * 1.5D + 2 AS udf FROM facts"),
        ("text", 'op = "udf", work = "text"', ""),
        ("filter", 'op = "filter", column = "day", keep = 0.5', "SELECT * FROM facts WHERE day < 3"),
    ]:
        yield Case(
            f"{name}-udf", "facts", f'{{ {step}, udf = "pickled" }}', ports, plain, tables=FACTS, plans=UDF_PLANS
        )
    steps = '{ op = "filter", keep = 0.5, udf = "pickled" }, { op = "udf", udf = "pickled" }'
    yield Case("opaque-udfs", "facts", steps, ["udf-pandas"], refused=["udf-builtin"], tables=FACTS)
    steps = (
        '{ op = "filter", column = "id", only = [0, 7], udf = "pandas" }, { op = "udf", udf = "pandas", work = "text" }'
    )
    yield Case("pandas-apply", "facts", steps, ["udf-builtin", "udf-pickled"], tables=FACTS)
    steps = '{ op = "udf", udf = "pandas_vectorised", work = "text", of = "id" }'
    yield Case("pandas-text-methods", "facts", steps, ["udf-builtin"], tables=FACTS)


def scan_cases() -> Iterator[Case]:
    early = '{ op = "filter", column = "day", keep = 0.5 }'
    narrow = "SELECT id, day, amount, salt FROM facts WHERE day < 3"
    pushed = {
        "dataframe": r"LessThan\(day,3\)\], ReadSchema: struct<id:bigint,day:int,amount:decimal\(12,3\),salt:bigint>"
    }
    for language in ("jvm", "python"):
        described = f'{FACTS}rdd = "{language}"\nselect = {NEEDED}'
        yield Case(f"{language}-rdd", "facts", early, ["dataframe"], narrow, tables=described, plans=pushed)
    yield Case("whole-rdd", "facts", "", [], "SELECT * FROM facts", tables=f'{FACTS}rdd = "python"')
    pruned = {"prune": lambda plain, rows: rows == only(plain, "id", "day", "amount", "salt")}
    yield Case("prune", "facts", early, ["prune"], tables=f"{FACTS}needs = {NEEDED}", promises=pruned)
    steps, described = '{ op = "join", with = "dims", on = "id" }', f"{FACTS}select = {NEEDED}\n{DIMS}"
    yield Case("select-then-join", "facts", steps, ["salted", "broadcast-hot"], tables=described)
    described = f"{FACTS}select = {{ columns = 2 }}"
    yield Case("unnamed-select", "facts", "", [], "SELECT id, day, facts_payload FROM facts", tables=described)

    layouts = {"partition-table": r"PartitionFilters: \[isnotnull\(day", "sort-table": "facts_sorted"}
    yield Case("layouts", "facts", early, [*layouts], tables=FACTS, plans=layouts)
    small = f'{FACTS}files = {{ count = 10000, size = "10k" }}\n'
    yield Case("compact", "facts", "", ["compact", "split-size"], tables=small, plans={"compact": "facts_compacted"})
    packed, costly = (
        f'{FACTS}files = {{ count = 1, size = "5g", splittable = false }}',
        '{ op = "project", cpu = "2us" }',
    )
    plans = {"repartition-read": "RoundRobinPartitioning", "split-files": "facts_compacted"}
    yield Case("one-gzip-file", "facts", costly, list(plans), "SELECT * FROM facts", tables=packed, plans=plans)
    small += 'partitioned_by = "day"\nsorted_by = "id"'
    yield Case(
        "compact-in-order", "facts", early, ["compact"], tables=small, plans={"compact": layouts["partition-table"]}
    )
    yield Case(
        "writes", "facts", '{ op = "write", by = "day" }', ["coalesce", "repartition", "rebalance"], tables=FACTS
    )


def listed_values(rows: Rows) -> Counter[Any]:
    """Each key with each value of its lists."""
    return Counter((row["id"], value) for row in map(dict, rows.elements()) for value in row["collect_list"])


def ranks(rows: Rows, *by: str) -> Counter[Any]:
    """Each group's numbers, with the value that they were given to."""
    return Counter((*(row[key] for key in by), row["id"], row["row_number"]) for row in map(dict, rows.elements()))


def reranked(rows: Rows, key: str) -> Counter[Any]:
    numbers: Counter[Any] = Counter()
    ranked: Counter[Any] = Counter()
    for row in sorted(map(dict, rows.elements()), key=lambda row: row["row_number"]):
        numbers[row[key]] += 1
        ranked[row[key], row["id"], numbers[row[key]]] += 1
    return ranked


def group_cases() -> Iterator[Case]:
    def is_chunked(plain: Rows, rows: Rows) -> bool:
        return listed_values(rows) == listed_values(plain) and rows.total() > plain.total()

    steps = '{ op = "aggregate", by = "id", function = "collect_list", allow_chunks = true }'
    yield Case("two-level", "facts", steps, ["two-level"], tables=FACTS, promises={"two-level": is_chunked})
    plain = "SELECT id, collect_list(amount) AS collect_list FROM facts GROUP BY id"
    yield Case("narrow-list", "facts", steps, [], plain, tables=f'{FACTS}select = {{ columns = ["amount"] }}')
    steps = '{ op = "window", order = "id", allow_by = "day", allow_top = 150 }'
    promises: dict[str, Callable[[Rows, Rows], bool]] = {
        "as-is": lambda plain, rows: ranks(rows) == ranks(plain),
        "top-k": lambda plain, rows: ranks(rows) == Counter(rank for rank in ranks(plain) if rank[1] <= 150),
        "partitioned-window": lambda plain, rows: ranks(rows, "day") == reranked(plain, "day"),
    }
    plans = {"top-k": "WindowGroupLimit|TakeOrdered"}
    yield Case("window", "facts", steps, ["top-k", "partitioned-window"], tables=FACTS, promises=promises, plans=plans)


def range_cases() -> Iterator[Case]:
    plans = {"as-is": "NestedLoop|Cartesian", "range-buckets": "SortMergeJoin"}
    hows = [("long", how) for how in ("inner", "left", "right", "full", "semi", "anti")]
    for kind, how in [*hows, ("date", "left"), ("timestamp", "left"), ("timestamp_ntz", "left")]:
        points, spans = f"{kind}_points", f"{kind}_spans"
        key = f'type = "{kind}", distinct = {70 * (180_000_000 if kind == "timestamp_ntz" else 1)}'
        described = f'[tables.{points}]\nrows = 1e6\nkeys.at = {{ {key} }}\npayload = "8b"\n'
        described += f'[tables.{spans}]\nrows = 10\npayload = "24b"'
        steps = f'{{ op = "join", with = "{spans}", column = "at", between = ["start", "end"], how = "{how}" }}'
        plain = f"SELECT * FROM {points} {how} JOIN {spans} ON start <= at AND at < end"
        fixes, refused = ([], ["range-buckets"]) if how in ("right", "full") else (["range-buckets"], [])
        yield Case(f"{kind}-{how}-range", points, steps, fixes, plain, refused, described, plans=plans)
    described = '[tables.visits]\nrows = 10\nkeys.at = { distinct = 70 }\npayload = "24b"\n'
    steps = '{ op = "join", with = "visits", column = "at", between = ["start", "end"] }, '
    steps += '{ op = "aggregate", function = "count" }'
    plain = "SELECT count(*) AS count FROM visits a JOIN visits b ON b.start <= a.at AND a.at < b.end"
    yield Case("self-range", "visits", steps, ["range-buckets"], plain, tables=described)
    described += '[tables.made]\ngenerated = true\nrows = 10\npartitions = 1\npayload = "24b"'
    described = described.replace("visits", "long_points")
    plain = "SELECT count(*) AS count FROM long_points WHERE at >= 0"
    yield Case(
        "generated-range", "long_points", steps.replace("visits", "made"), ["range-buckets"], plain, tables=described
    )


def jdbc_cases() -> Iterator[Case]:
    def table(name: str, key: str, options: str) -> str:
        sizes = 'rows = 1e7\ncolumns = 3\nneeds = { columns = ["body"] }'
        return f"[tables.'{name}']\n{sizes}\nkeys.{key}\njdbc = {{ {options} }}"

    plain = "SELECT * FROM notes_copy"
    by_id = table("notes", 'id = { distribution = "unique" }', "")
    fixes, pruned = ["jdbc-bounds", "jdbc-fetch-size", "prune"], {"prune": lambda a, b: b == only(a, "id", "body")}
    plans = {"as-is": r"numPartitions=1\]", "jdbc-bounds": r"numPartitions=32\]"}
    yield Case("jdbc-read", "notes", "", fixes, plain, tables=by_id, promises=pruned, plans=plans)
    for column, kind, bounds in [
        ("day", "date", '"2024-01-10", "2024-02-20"'),
        ("at", "timestamp", '"2024-01-10 00:00:00", "2024-02-20 12:00:00.5"'),
    ]:
        options = 'partition_column = "{}", lower_bound = {}, upper_bound = {}, partitions = 3'
        key = f'{column} = {{ type = "{kind}", distinct = 99 }}'
        described = table(ODD_DATABASE_TABLE, key, options.format(column, *bounds.split(", ")))
        yield Case(f"jdbc-by-{kind}", ODD_DATABASE_TABLE, "", [], plain, tables=described, plans={"as-is": r"ns=3\]"})
    steps = '{ op = "write", jdbc = { batch_size = 7, transactions = false } }'
    yield Case("jdbc-write", "facts", steps, ["jdbc-batch-size", "jdbc-rewrite"], "SELECT * FROM facts", tables=FACTS)


def stream_cases() -> Iterator[Case]:
    stream = f'{FACTS}trigger = "1500ms"\n'
    count, counts = (
        '{ op = "aggregate", by = "id", function = "count" }',
        "SELECT id, count(*) count FROM facts GROUP BY id",
    )
    yield Case("stream-state", "facts", count, ["state-partitions"], counts, tables=stream.replace("1e8", "1e3"))
    yield Case("stream-sorted", "facts", count + ', { op = "sort", by = "id" }', [], counts, tables=stream)
    yield Case("stream-state-to-files", "facts", count + ', { op = "write" }', [], counts, tables=stream)
    join = '{ op = "join", with = "db.days", on = "day", with_on = "number", how = "left" }'
    stream += '[tables."db.days"]\nrows = 5\nkeys.number = { type = "int", distribution = "unique" }\npayload = "8b"'
    skewed = stream.replace("distinct = 6", "distinct = 6, hot = [0.8]")
    yield Case("stream-join", "facts", join, ["broadcast", "broadcast-hot", "salted", "salted-hot"], tables=skewed)
    yield Case("stream-to-files", "facts", '{ op = "write", by = "day" }', [], "SELECT * FROM facts", tables=stream)
    yield Case("stream-to-jdbc", "facts", '{ op = "write", jdbc = {} }', [], "SELECT * FROM facts", tables=stream)
    made = '[tables.made]\ngenerated = true\ntrigger = "1s"\nrows = 9\nkeys.id = { distribution = "unique" }'
    yield Case("generated-stream", "made", "", [], "SELECT * FROM range(9)", tables=made)


class TrapChecker(Checker):
    """Does what the comments in the code ask of its user. One program runs at a time."""

    def __init__(self, skewsim: Path, folder: Path, server: Postgres) -> None:
        self.server, self.classes = server, folder / "classes"
        self.classes.mkdir()
        for side in ("SOURCE", "TARGET"):
            os.environ |= {f"JDBC_{side}_{name.upper()}": server.options[name] for name in ("url", "user", "password")}
        settings = {"spark.driver.extraClassPath": f"{JAR}:{self.classes}", "spark.sql.maxMetadataStringLength": 1000}
        super().__init__(skewsim, folder, [*tables(), *interval_tables()], settings)
        quoted = ODD_DATABASE_TABLE.replace('"', '""')
        server.sql(f"""
            CREATE TABLE notes AS SELECT nullif(n, 3)::bigint AS id, DATE '2024-01-01' + nullif(n, 4) AS day,
                TIMESTAMPTZ '2024-01-01 00:00Z' + nullif(n, 5) * INTERVAL '1 day' AS at, 'note ' || n AS body
            FROM generate_series(-5, 99) n;
            CREATE TABLE "{quoted}" AS SELECT * FROM notes;
            CREATE TABLE output_table (facts_payload_unlisted bigint, facts_payload bytea, salt bigint,
                amount numeric(12, 3), day int, id bigint)
        """)
        self.database("notes").write.saveAsTable("notes_copy")

    def database(self, table: str) -> DataFrame:
        return self.spark.read.format("jdbc").options(**self.server.options, dbtable=table).load()

    def compile_java(self, code: str) -> None:
        for source, name in re.findall(
            r"((?:^#   .*\n)+)spark.udf.registerJavaFunction\(\S+ \"(\w+)", code, re.MULTILINE
        ):
            path = self.classes / f"{name}.java"
            path.write_text(source.replace("#   ", ""), encoding="utf-8")
            subprocess.run(["javac", "-proc:none", "-cp", f"{pyspark.__path__[0]}/jars/*", path], check=True)

    def run_pyspark(self, code: str, plan: str, meter: Meter) -> Rows:
        session = self.session() if "conf.set" in code else self.spark
        scratch = Path(tempfile.mkdtemp(dir=self.folder))
        names: dict[str, Any] = {"spark": session, "output_table": "output_table"}
        names |= {name: str(scratch / name) for name in ("output_path", "checkpoint_path", "new_checkpoint_path")}
        self.compile_java(code)
        finite = re.sub(r'processingTime="\d+ (milli)?seconds?"', "availableNow=True", code)
        finite = finite.replace('.format("noop")', '.format("memory").queryName("streamed")')

        def run() -> DataFrame:
            with meter.counting():
                exec(finite, names)
            if "query" in names:
                names["query"].awaitTermination()
                check_checkpoint(code, scratch)
            if "output_path" in code:
                return session.read.parquet(names["output_path"])
            return session.table("streamed") if "query" in names else names["result"]

        rows = self.rows_of(code, session, run, plan, meter)
        for name in re.findall(r"^@.*\ndef (\w+)", code, re.MULTILINE):
            self.spark.udf.register(name, names[name])
        return rows

    def run_sql(self, code: str, plan: str, meter: Meter) -> Rows:
        session = self.session() if "SET " in code else self.spark

        def run() -> DataFrame:
            with meter.counting():
                *_, result = [session.sql(statement) for statement in code.split(";\n")[:-1]]
            return session.table("output_table") if "CREATE TABLE output_table" in code else result

        return self.rows_of(code, session, run, plan, meter)

    def rows_of(self, code: str, session: SparkSession, run: Callable[[], DataFrame], plan: str, meter: Meter) -> Rows:
        """The rows that the code leaves or stores. What it stores is removed."""
        if "JDBC_TARGET" in code:
            self.server.sql("TRUNCATE output_table; INSERT INTO output_table (id) VALUES (-1)")
            run()
            assert self.server.sql("DELETE FROM output_table WHERE id = -1 RETURNING id"), "the old row is gone"
            [[statements]] = self.server.sql("SELECT count(DISTINCT xmin::text || ' ' || cmin::text) FROM output_table")
            rows = contents(self.database("output_table"))
            assert (int(statements) < rows.total()) == ("reWriteBatchedInserts" in code), f"{statements} statements"
            return rows
        result = planned(run(), plan)
        # To read back what the code has stored is no part of its own reading.
        with nullcontext() if "output_" in code else meter.counting():
            rows = contents(result)
        for table in re.findall(r'(?:saveAsTable\("|CREATE TABLE )(\w+)', code):
            try:
                run()
            except AnalysisException as error:
                assert "ALREADY_EXISTS" in str(error), error
            else:
                raise AssertionError(f"a second run overwrites {table}")
            session.sql(f"DROP TABLE {table}")
        return rows


def check_checkpoint(code: str, scratch: Path) -> None:
    """A new number of partitions comes with a new checkpoint, which has that many."""
    if count := re.search(r'shuffle.partitions", "(\d+)', code):
        assert not (scratch / "checkpoint_path").exists()
        assert len(list(scratch.glob("new_checkpoint_path/state/0/[0-9]*"))) == int(count[1])


def main() -> None:
    groups = [column_cases, udf_cases, scan_cases, group_cases, range_cases, jdbc_cases, stream_cases]
    skewsim, cases = arguments(__doc__, [case for group in groups for case in group()])
    with tempfile.TemporaryDirectory() as folder, postgres() as server:
        check_all(TrapChecker(skewsim, Path(folder), server), cases, threads=1)


if __name__ == "__main__":
    main()
