"""Checks on real Spark that every generated fix, in PySpark and in SQL, returns exactly the plain job's rows, and
reads no more files or bytes than that job unless its prediction has them.

The tables have NULL keys, repeated rows, hot keys, keys that only one side has, awkward names and values, and a
column that their scenario does not mention. Where SQL can say it in a line, the plain job is in turn compared with
a query that owes nothing to the generator.

    python tools/check_fixes.py target/debug/skewsim [CASE...]
"""

import argparse
import csv
import datetime
import decimal
import json
import math
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from sparklab import reads

LOG = Path(__file__).parents[1] / "tests/data/logs/skewed-records.zstd"
JOIN_FIXES = ["salted", "salted-hot", "broadcast", "broadcast-hot", "spread-nulls"]
ODD_KEY = 'it\'s "the" `key`.x'
ODD_TABLE = "select"
ODD_VALUES = ["O'Hare", 'say "hi"', "back\\slash", "a;b -- c", "${env:HOME}", "line\nbreak", "北京 🙂", " "]
NOON = datetime.datetime(2024, 3, 31, 12, 0, 0, 500, tzinfo=datetime.UTC)
# The session's zone has no such time, as its clocks go forward then.
SKIPPED = datetime.datetime.fromisoformat("2024-03-10 02:30:00.000500")
TYPED_VALUES: dict[str, tuple[Any, list[Any]]] = {
    "int": (pa.int32(), [-(2**31), 7, 8]),
    "boolean": (pa.bool_(), [True, False]),
    "float": (pa.float32(), [0.1, math.inf, 2.0]),
    "double": (pa.float64(), [math.nan, 1e300, 2.0]),
    "decimal(12,3)": (pa.decimal128(12, 3), [decimal.Decimal(text) for text in ("-0.005", "12.000", "3.140")]),
    "date": (pa.date32(), [datetime.date(1969, 12, 31), datetime.date(2024, 2, 29), datetime.date(2000, 1, 1)]),
    "timestamp": (pa.timestamp("us", "UTC"), [NOON + datetime.timedelta(hours=hours) for hours in (0, 1, 2)]),
    "timestamp_ntz": (pa.timestamp("us"), [SKIPPED + datetime.timedelta(hours=hours) for hours in (0, 1, 2)]),
    "decimal(38,0)": (pa.decimal128(38, 0), [decimal.Decimal(number) for number in (10**38 - 1, -(10**25), 2**64)]),
    "binary": (pa.binary(), [b"\x00\xff", b"'", b"7"]),
}
ARROW_TYPES = {"long": pa.int64(), "string": pa.string()} | {name: kind for name, (kind, _) in TYPED_VALUES.items()}


@dataclass
class Table:
    name: str
    payload: str
    keys: dict[str, tuple[str, list[Any]]]

    def write(self, folder: Path) -> None:
        columns = {name: pa.array(values, ARROW_TYPES[kind]) for name, (kind, values) in self.keys.items()}
        rows = len(next(iter(columns.values())))
        # Few payloads, so that many rows are alike in every column.
        columns[self.payload] = pa.array([None if row % 11 == 0 else bytes([row % 5]) for row in range(rows)])
        columns[f"{self.payload}_unlisted"] = pa.array([row % 2 for row in range(rows)])
        (folder / self.name).mkdir()
        for part in range(2):
            half = pa.table(columns).slice(part * (rows // 2), rows // 2 + part)
            pq.write_table(half, folder / self.name / f"{part}.parquet")
        for index, (_, values) in enumerate(self.keys.values()):
            with open(folder / f"{self.name}-{index}.csv", "w", newline="", encoding="utf-8") as file:
                counts = Counter(value.hex() if isinstance(value, bytes) else value for value in values)
                csv.writer(file).writerows([("key", "count"), *counts.items()])

    def toml(self) -> str:
        keys = [
            f'keys.{json.dumps(name)} = {{ type = "{kind}", histogram = "{self.name}-{index}.csv" }}'
            for index, (name, (kind, _)) in enumerate(self.keys.items())
        ]
        return "\n".join([f"[tables.{json.dumps(self.name)}]", 'partitions = 2\npayload = "8b"', *keys])


@dataclass
class Case:
    name: str
    source: str | Path
    """A table, or an event log."""
    steps: str
    strategies: list[str]
    """Each must apply."""
    reference: str = ""
    refused: list[str] = field(default_factory=list)
    """Each must be not-applicable."""
    tables: str = ""
    """The scenario's tables, if they are not to be described as they are."""
    promises: dict[str, Callable[[Counter[Any], Counter[Any]], bool]] = field(default_factory=dict)
    """For a strategy that changes the result: whether its rows, the second argument, fit the plain job's."""
    plans: dict[str, str] = field(default_factory=dict)
    """For a strategy, a pattern that Spark's plan must have."""
    reads_no_more: list[str] = field(default_factory=list)
    """Each must read no more than the plain job, whatever its prediction has."""


def skewed(rows: int, hot: list[Any], others: list[Any], seed: int) -> list[Any]:
    """Half of the rows have a hot key, and a sixth are NULL."""
    rng = random.Random(seed)
    return [rng.choice(rng.choices([hot, [None], others], [3, 1, 2])[0]) for _ in range(rows)]


def tables() -> Iterator[Table]:
    rows, numbers = 600, list(range(40))
    amounts = [decimal.Decimal(number) / 8 for number in numbers]
    yield Table(
        "facts",
        "facts_payload",
        {
            "id": ("long", skewed(rows, [0, 1, 99], numbers, 1)),
            "day": ("int", skewed(rows, [3], numbers[:6], 2)),
            "amount": ("decimal(12,3)", skewed(rows, amounts, amounts, 3)),
            "salt": ("long", skewed(rows, numbers, [2**62], 4)),
        },
    )
    ids = [0, 0, 0, 1, None, None, *range(10, 50), 12]
    days = [3, 3, None, 3, 3, None, *[number % 6 for number in range(41)]]
    yield Table("dims", "dims_payload", {"id": ("int", ids), "day": ("int", days)})
    yield Table("db.days", "db_days_payload", {"number": ("int", [3, 3, 4, None, 9])})
    yield Table(ODD_TABLE, "select_payload", {ODD_KEY: ("string", skewed(rows, ODD_VALUES, list("abcdefgh"), 5))})
    yield Table("my table", "my_table_payload", {"${from}": ("string", [*ODD_VALUES, *ODD_VALUES[:3], "a", "z", None])})
    yield Table("stage_1", "stage_1_payload", {"customer_id": ("long", skewed(rows, [7], numbers, 7))})
    yield Table("stage_0", "stage_0_payload", {"customer_id": ("int", [7, *ids, 7])})
    typed = {kind: (kind, skewed(rows, values[:2], values, 6)) for kind, (_, values) in TYPED_VALUES.items()}
    yield Table("typed", "typed_payload", typed)
    once = {kind: (kind, [*values, values[0], None, None][:5]) for kind, (_, values) in TYPED_VALUES.items()}
    yield Table("kinds", "kinds_payload", once)


def step(op: str, **fields: Any) -> str:
    pairs = ", ".join(f"{name} = {json.dumps(value)}" for name, value in {"op": op, **fields}.items())
    return f"{{ {pairs} }},"


def join_cases() -> Iterator[Case]:
    dims = "(SELECT id, day AS dims_day, dims_payload, dims_payload_unlisted FROM dims)"
    for how in ("inner", "left", "right", "full", "semi", "anti"):
        refused = {"inner": JOIN_FIXES[4:], "semi": JOIN_FIXES[4:], "full": JOIN_FIXES[:4]}.get(how, [])
        source, other = ("dims", "facts") if how == "right" else ("facts", "dims")
        fixes = [fix for fix in JOIN_FIXES if fix not in refused]
        plain = "" if how == "right" else f"SELECT * FROM facts {how} JOIN {dims} USING (id)"
        yield Case(f"{how}-join", source, step("join", **{"with": other}, on="id", how=how), fixes, plain, refused)

        null_safe = step("join", **{"with": other}, on="id", how=how, null_safe=True)
        fixes = [] if how == "full" else ["salted-hot", "broadcast-hot"]
        plain = f"SELECT * FROM facts {how} JOIN dims ON facts.id <=> dims.id" if how in ("semi", "anti") else ""
        if how in ("left", "full"):
            plain = (
                "SELECT coalesce(f.id, d.id) AS id, day, amount, salt, facts_payload, facts_payload_unlisted, dims_day,"
                f" dims_payload, dims_payload_unlisted FROM facts f {how} JOIN {dims} d ON f.id <=> d.id"
            )
        yield Case(f"null-safe-{how}-join", source, null_safe, fixes, plain, ["spread-nulls"])
    to_dims = step("join", **{"with": "dims"}, on="id", how="left")
    to_days = step("join", **{"with": "db.days"}, on="day", with_on="number", how="left")
    odd = step("join", **{"with": "my table"}, on=ODD_KEY, with_on="${from}", how="left")
    yield Case("two-keys", "facts", step("join", **{"with": "dims"}, on=["id", "day"], how="left"), JOIN_FIXES)
    yield Case("two-joins", "facts", to_dims + to_days, [*JOIN_FIXES, "spread-nulls+salted-hot"])
    yield Case("awkward-names", ODD_TABLE, odd, JOIN_FIXES)
    yield Case("self-join", "dims", step("join", **{"with": "dims"}, on="day"), ["salted", "broadcast-hot"])
    yield Case("cross-join", "dims", step("join", **{"with": "db.days"}, how="cross"), ["broadcast"], "", ["salted"])
    hinted = step("join", **{"with": "dims"}, on="id", hint="shuffle_hash")
    yield Case("settings", "facts", hinted, ["naive", "more-partitions", "salted+aqe-tuned"])
    counted = step("aggregate", by="day", function="count")
    yield Case("join-then-count", "facts", to_dims + counted, ["salted-hot+two-phase", "broadcast-hot"])
    grouped = step("aggregate", by=["id", "day"], function="collect_list", of="amount")
    yield Case("list-then-join", "facts", grouped + to_days, ["salted"])
    yield Case("log", LOG, "", JOIN_FIXES[:4], "SELECT * FROM stage_1 JOIN stage_0 USING (customer_id)")
    for kind in TYPED_VALUES:
        keyed = step("project", columns=[kind, "payload"]) + step("join", **{"with": "kinds"}, on=kind, how="anti")
        yield Case(f"{kind}-key", "typed", keyed, ["salted-hot"])


def aggregate_cases() -> Iterator[Case]:
    for function, of, call in [
        ("sum", "amount", "sum(amount)"),
        ("sum", "payload", "sum(crc32(facts_payload))"),
        ("count", None, "count(*)"),
        ("avg", "amount", "avg(amount)"),
        ("avg", "day", "avg(day)"),
        ("avg", "salt", "avg(salt)"),
        ("collect_list", "day", "collect_list(day)"),
    ]:
        steps = step("aggregate", by="id", function=function, **({"of": of} if of else {}))
        plain = f"SELECT id, {call} AS {function} FROM facts GROUP BY id"
        yield Case(f"{function}-of-{of or 'rows'}", "facts", steps, ["two-phase", "two-phase-hot"], plain)
    plain = "SELECT id, count(DISTINCT amount) AS count_distinct FROM facts GROUP BY id"
    distinct = {"by": "id", "function": "count_distinct", "of": "amount"}
    yield Case("distinct", "facts", step("aggregate", **distinct), [], plain, ["two-phase"])
    yield Case(
        "distinct-by-udf", "facts", step("aggregate", **distinct, map_side=False), ["two-phase", "two-phase-hot"], plain
    )
    nothing = step("filter", column="id", only=[777])
    yield Case("count-of-none", "facts", nothing + step("aggregate", function="count"), ["two-phase"], "SELECT 0 count")
    yield Case("awkward-group", ODD_TABLE, step("aggregate", by=ODD_KEY, function="count"), ["two-phase"])


def other_cases() -> Iterator[Case]:
    for kind, (_, values) in TYPED_VALUES.items():
        # A wrong literal would leave a fix correct but useless, so each type's is tested by a filter.
        shown = values[0].hex() if kind == "binary" else str(values[0])
        twice = f"SELECT `{kind}` FROM kinds GROUP BY 1 HAVING count(`{kind}`) = 2"
        plain = f"SELECT * FROM typed WHERE `{kind}` IN ({twice})"
        yield Case(f"{kind}-literal", "typed", step("filter", column=kind, only=[shown]), [], plain)
    odd = step("filter", column=ODD_KEY, **{"except": ODD_VALUES}).replace("\\ud83d\\ude42", "🙂")
    plain = f"SELECT * FROM `select` WHERE `{ODD_KEY.replace('`', '``')}` RLIKE '^[a-h]$'"
    yield Case("awkward-literals", ODD_TABLE, odd, [], plain)
    shuffles = step("repartition") + step("repartition", by=ODD_KEY, range=True) + step("rebalance", by=ODD_KEY)
    yield Case("shuffles", ODD_TABLE, shuffles + step("sort", by=ODD_KEY), [], "SELECT * FROM `select`")
    reshaped = step("filter", keep=0.5) + step("project", columns=["id"], payload="16b", compression=2)
    to_dims = step("join", **{"with": "dims"}, on="id")
    yield Case("window-then-join", "facts", reshaped + step("window", by="id") + to_dims, ["salted"])
    write = step("write", by="day", distribution="hash")
    yield Case("write", "facts", step("join", **{"with": "dims"}, on="id") + write, ["salted-hot"])


def comparable(value: Any) -> Any:
    """A list has no order, NaN is itself, and a sum of doubles may differ in its last digits."""
    if isinstance(value, list):
        return tuple(sorted(map(comparable, value)))
    if isinstance(value, float):
        return f"{value:.12g}"
    return bytes(value) if isinstance(value, bytearray) else value


def contents(frame: DataFrame) -> Counter[Any]:
    """Every row, whatever the order of the rows and of the columns."""
    names = frame.columns
    return Counter(frozenset(zip(names, map(comparable, row), strict=True)) for row in frame.collect())


def planned(frame: DataFrame, pattern: str) -> DataFrame:
    """The frame, if its plan has the pattern."""
    plan = frame._jdf.queryExecution().executedPlan().toString() if pattern else ""
    assert re.search(pattern, plan), f"the plan lacks {pattern}:\n{plan}"
    return frame


def small_spark(folder: Path, settings: dict[str, Any]) -> SparkSession:
    """A session that is quick on tiny tables. Its time zone is not UTC, so that code cannot rely on that."""
    os.environ["PYSPARK_PYTHON"] = sys.executable
    common: dict[str, Any] = {
        "spark.master": "local[2]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.sql.shuffle.partitions": 3,
        "spark.sql.session.timeZone": "America/New_York",
        "spark.sql.ui.retainedExecutions": 100_000,
        "spark.ui.retainedJobs": 100_000,
        "spark.ui.retainedStages": 100_000,
    } | reads.SETTINGS
    spark = SparkSession.Builder().config(map=common | settings).getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    return spark


class Checker:
    def __init__(self, skewsim: Path, folder: Path, tables: list[Table], settings: dict[str, Any]) -> None:
        self.skewsim, self.folder, self.tables = skewsim, folder, tables
        self.spark = small_spark(folder, {"spark.sql.autoBroadcastJoinThreshold": -1} | settings)
        self.spark.sql("CREATE DATABASE db")
        for table in self.tables:
            table.write(folder)
            if table.name.isidentifier() or "." in table.name:
                self.spark.catalog.createTable(f"`{table.name}`".replace(".", "`.`"), str(folder / table.name))

    def session(self) -> SparkSession:
        """Each piece of code gets its own, since it may change settings. Only a view can have a space in its name."""
        session = self.spark.newSession()
        session.read.parquet(str(self.folder / "my table")).createTempView("`my table`")
        return session

    def scenario(self, case: Case) -> Path:
        scenario = self.folder / f"{case.name}.toml"
        cluster = '[cluster]\nexecutors = 8\ncores = 4\n[spark]\n"spark.sql.autoBroadcastJoinThreshold" = -1'
        job = f"[job]\nfrom = {json.dumps(case.source)}\nsteps = [{case.steps}]"
        described = case.tables or "\n".join(table.toml() for table in self.tables)
        scenario.write_text("\n".join([cluster, described, job]), encoding="utf-8")
        return scenario

    def outcomes(self, case: Case) -> dict[str, Any]:
        scenario = case.source if isinstance(case.source, Path) else self.scenario(case)
        flags = ["--strategy", ",".join(["as-is", *case.strategies, *case.refused]), "--salts", "5"]
        flags += ["--spark-version", self.spark.version, "--format", "json", "--no-files"]
        printed = subprocess.run([self.skewsim, "run", scenario, *flags], check=True, stdout=subprocess.PIPE).stdout
        return {outcome["strategy"]: outcome for outcome in json.loads(printed)["strategies"]}

    def run_pyspark(self, code: str, plan: str, meter: reads.Meter) -> Counter[Any]:
        session = self.session() if "conf.set" in code or "my table" in code else self.spark
        path = str(Path(tempfile.mkdtemp(dir=self.folder)) / "output")
        names: dict[str, Any] = {"spark": session, "output_path": path}
        with meter.counting():
            exec(code, names)
            if "output_path" not in code:
                return contents(planned(names["result"], plan))
        return contents(session.read.parquet(path))

    def run_sql(self, code: str, plan: str, meter: reads.Meter) -> Counter[Any]:
        session = self.session() if "SET " in code else self.spark
        with meter.counting():
            *_, result = [session.sql(statement) for statement in code.split(";\n")[:-1]]
            if "output_table" not in code:
                return contents(planned(result, plan))
        rows = contents(session.table("output_table"))
        session.sql("DROP TABLE output_table")
        return rows

    def check(self, case: Case) -> tuple[int, list[str]]:
        """The number of programs that were run, and what is wrong."""
        outcomes = self.outcomes(case)
        faults = [f"{name} is offered" for name in case.refused if outcomes[name]["status"] != "not-applicable"]
        # A log has no plain job to print.
        names = [*(["as-is"] if isinstance(case.source, str) else []), *case.strategies]
        meter = reads.Meter(self.spark)
        with meter.counting():
            plain = contents(self.spark.sql(case.reference)) if case.reference else None
        programs, plain_reads = 0, dict.fromkeys(("pyspark", "sql"), meter.reads())
        for name in names:
            code = outcomes[name]["code"]
            if code is None:
                faults.append(f"{name} is not offered: {outcomes[name]['reason']}")
                continue
            for language, run in [("pyspark", self.run_pyspark), ("sql", self.run_sql)]:
                meter = reads.Meter(self.spark)
                rows, programs = run(code[language], case.plans.get(name, ""), meter), programs + 1
                own = meter.reads()
                before = plain_reads[language] = own if name == "as-is" else plain_reads[language]
                predicted = [reads.expected(outcomes[each]) for each in (name, "as-is")]
                # The time of making a copy is given beside the prediction.
                is_paid = own.is_paid_for(before, *predicted) or "Making the copy" in outcomes[name]["reason"]
                if not is_paid or name in case.reads_no_more and not own.is_paid_for(before, before, before):
                    faults.append(f"{name} in {language} has {own}, and the plain job {before}:\n{code[language]}")
                plain = rows if plain is None else plain
                # SQL that has to list its columns can list only those that the scenario knows.
                is_listed = "no `* EXCEPT`" in code[language]
                pair = [self.listed(case, each) if is_listed else each for each in (plain, rows)]
                if not rows or not (case.promises[name](*pair) if name in case.promises else pair[0] == pair[1]):
                    faults.append(f"{name} in {language} returns other rows:\n{code[language]}")
        return programs, faults

    def listed(self, case: Case, rows: Counter[Any]) -> Counter[Any]:
        """The rows without the columns that the case's scenario leaves out."""
        keys = [key for table in self.tables for key in table.keys] if case.tables else []
        unlisted = {key for key in keys if key not in re.findall(r"\w+", case.tables + case.steps)}
        unlisted |= {name for row in rows for name, _ in row if name.endswith("_unlisted")}
        return Counter(frozenset(cell for cell in row if cell[0] not in unlisted) for row in rows.elements())


def arguments(description: str, cases: list[Case]) -> tuple[Path, list[Case]]:
    """The binary, and the cases that the command line asks for."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("skewsim", type=Path)
    parser.add_argument("cases", nargs="*", help="check only these")
    options = parser.parse_args()
    return options.skewsim.resolve(), [case for case in cases if case.name in options.cases or not options.cases]


def check_all(checker: Checker, cases: list[Case], threads: int) -> NoReturn:
    version, programs, failed = checker.spark.version, 0, 0
    with ThreadPoolExecutor(threads) as pool:
        for case, future in [(case, pool.submit(checker.check, case)) for case in cases]:
            count, faults = (0, [str(future.exception())[:2000]]) if future.exception() else future.result()
            print(f"{case.name:24}", "\n".join(faults) or "ok", flush=True)
            programs, failed = programs + count, failed + bool(faults)
    checker.spark.stop()
    print(f"Spark {version}: {programs} programs in {len(cases)} cases, of which {failed} failed")
    sys.exit(1 if failed or not cases else 0)


def main() -> None:
    skewsim, cases = arguments(__doc__, [*join_cases(), *aggregate_cases(), *other_cases()])
    with tempfile.TemporaryDirectory() as folder:
        check_all(Checker(skewsim, Path(folder), list(tables()), {}), cases, threads=2)


if __name__ == "__main__":
    main()
