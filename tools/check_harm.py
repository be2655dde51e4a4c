"""Checks on real Spark that a fix does no harm which a comparison of small tables would miss.

The tables are wide and in folders, and have a map and a variant. A fix must keep the job's pruning and pushdown, write
the number of files that the job asks for, and give the same rows when its map tasks run a second time.

    python tools/check_harm.py target/debug/skewsim [CASE...]
"""

import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyspark
from check_fixes import JOIN_FIXES, Case, Checker, arguments, check_all, comparable, contents, step
from pyspark.sql import DataFrame, SparkSession
from sparklab.reads import Meter

HAS_VARIANTS = not pyspark.__version__.startswith("3.")
SALES = """[tables.sales]
rows = 1e9
files = { count = 500, size = "100m" }
payload = "64b"
partitioned_by = "day"
keys.day = { type = "int", distinct = 10 }
keys.id = { distinct = 1e7, hot = [0.4], nulls = 0.1 }
"""
OTHERS = """[tables.customers]
rows = 1e7
payload = "8b"
keys.id = { distribution = "unique" }
keys.region = { type = "int", distinct = 5 }
[tables.dates]
rows = 10
keys.day = { type = "int", distribution = "unique" }
keys.week = { type = "int", distinct = 5 }
"""
SALTS = ["salted", "salted-hot", "spread-nulls"]
JOIN = step("join", **{"with": "customers"}, on="id", how="left")
SOME_DAYS = step("filter", column="day", only=[3, 4])
COUNT = step("aggregate", by="region", function="count")


def create_tables(spark: SparkSession) -> None:
    key = "CASE WHEN id % 10 < 4 THEN 0 WHEN id % 10 = 4 THEN NULL ELSE id % 499 END AS id"
    payload = "unhex(sha2(string(id), 512)) AS sales_payload"
    note = "md5(string(-id)) AS note_unlisted"
    sales = spark.range(0, 20_000, 1, 2).selectExpr(key, "int(id / 7 % 10) AS day", payload, note)
    sales.write.partitionBy("day").saveAsTable("sales")
    odd = ["map('a', id) AS tags", *(["parse_json(string(id)) AS details"] if HAS_VARIANTS else [])]
    sales.where("day = 3").selectExpr("*", *odd).write.partitionBy("day").saveAsTable("events")
    customers = ["id", "int(id % 5) AS region", "unhex(hex(id)) AS customers_payload"]
    spark.range(0, 450, 1, 1).selectExpr(*customers).write.saveAsTable("customers")
    spark.range(0, 10, 1, 1).selectExpr("int(id) AS day", "int(id / 2) AS week").write.saveAsTable("dates")


def cases() -> Iterator[Case]:
    def case(name: str, steps: str, strategies: list[str], cheap: list[str], **more: Any) -> Case:
        return Case(name, "sales", steps, strategies, tables=SALES + OTHERS, reads_no_more=cheap, **more)

    summed = step("aggregate", by="region", function="sum")
    settings = ["naive", "aqe-coalesce", "aqe-skew", "aqe-tuned", "more-partitions"]
    yield case("filter-then-sum", JOIN + SOME_DAYS + summed, JOIN_FIXES + settings, [*SALTS, *settings, "broadcast"])
    yield case("filter-then-count", JOIN + SOME_DAYS + COUNT, [*SALTS, "two-phase"], [*SALTS, "two-phase"])
    yield case("filter-whole-rows", JOIN + SOME_DAYS, SALTS, SALTS)
    by_day = step("aggregate", by=["id", "day"], function="count") + SOME_DAYS
    yield case("filter-after-count", by_day, ["two-phase", "two-phase-hot"], ["two-phase", "two-phase-hot"])
    # Spark finds this filter on the folders by itself, so the salt has to be one that it can pass.
    week = '{ op = "join", with = "dates", on = "day", hint = "broadcast", with_steps = [%s] },'
    week %= step("filter", column="week", only=[1])
    pruned = dict.fromkeys(["as-is", "salted"], "dynamicpruning")
    yield case("dynamic-pruning", JOIN + week + summed, ["salted"], ["salted"], plans=pruned)
    yield case("dynamic-pruning-count", JOIN + week + COUNT, ["salted"], [], plans=pruned)
    written = JOIN + step("coalesce", partitions=2) + step("write")
    yield case("two-files", written, ["repartition", "salted"], ["repartition", "salted"], refused=["rebalance"])


class HarmChecker(Checker):
    def __init__(self, skewsim: Path, folder: Path) -> None:
        super().__init__(skewsim, folder, [], {"spark.sql.adaptive.enabled": False})
        create_tables(self.spark)

    def session(self) -> SparkSession:
        return self.spark.newSession()

    def run_pyspark(self, code: str, plan: str, meter: Meter) -> Counter[Any]:
        before = set(self.folder.glob("*/output/*.parquet"))
        rows = super().run_pyspark(code, plan, meter)
        if "output_path" in code:
            written = set(self.folder.glob("*/output/*.parquet")) - before
            assert len(written) == 2, f"it writes {len(written)} files:\n{code}"
        return rows

    def check(self, case: Case) -> tuple[int, list[str]]:
        programs, faults = super().check(case)
        if case.name == "filter-then-count":
            faults += self.sees_columns()
        if case.name == "filter-whole-rows":
            faults += self.odd_types(case)
        if case.name in ("filter-whole-rows", "filter-then-count"):
            faults += self.retries(case)
        return programs, faults

    def sees_columns(self) -> Iterator[str]:
        """A hash of every column must count as reading more, or the bytes show nothing."""
        sizes = []
        for hashed in ("id", "*"):
            meter = Meter(self.spark)
            with meter.counting():
                self.spark.sql(f"SELECT max(xxhash64({hashed})) FROM sales").collect()
            sizes.append(meter.reads().size)
        if sizes[1] < 2 * sizes[0]:
            yield f"Spark counts {sizes[0]} bytes for one column, and {sizes[1]} for all"

    def result(self, code: str) -> DataFrame:
        names: dict[str, Any] = {"spark": self.spark}
        exec(code, names)
        result: DataFrame = names["result"]
        return result

    def odd_types(self, case: Case) -> Iterator[str]:
        """Spark cannot hash a map or a variant, and a scenario does not list them."""
        codes = {name: own["code"]["pyspark"] for name, own in self.outcomes(case).items()}
        frames = {name: self.result(code.replace('"sales"', '"events"')) for name, code in codes.items()}
        rows = {name: contents(frame.selectExpr("string(struct(*))")) for name, frame in frames.items()}
        yield from (f"{name} returns other rows beside a map" for name in rows if rows[name] != rows["as-is"])

    def retries(self, case: Case) -> Iterator[str]:
        """A salt that is truly random must fail this check, or the check shows nothing."""
        codes = {name: own["code"]["pyspark"] for name, own in self.outcomes(case).items() if name != "two-phase"}
        random = "F.expr(\"java_method('java.lang.Math', 'random')\")"
        codes["random"] = re.sub(r"F\.xxhash64\(", f"F.xxhash64({random}, ", codes["salted"])
        joins = {name: re.sub(r"\nresult = .*groupBy.*", "\nresult = chosen", code) for name, code in codes.items()}
        rows = {name: self.rows_with_retry(self.result(code).drop("note_unlisted")) for name, code in joins.items()}
        for name in rows:
            if (rows[name] == rows["as-is"]) == (name == "random"):
                yield f"{name} is not as expected after a retry"

    def rows_with_retry(self, frame: DataFrame) -> Counter[Any]:
        """The first reduce task reads the map tasks' first output. That is lost, and the others read the second."""
        context, rows = self.spark.sparkContext, frame.rdd
        first = context.runJob(rows, list, [0])
        driver: Any = context._jsc.sc()
        for shuffle in range(driver.newShuffleId()):
            driver.cleaner().get().doCleanupShuffle(shuffle, True)
        others = context.runJob(rows, list, range(1, rows.getNumPartitions()))
        return Counter(frozenset((name, comparable(row[name])) for name in frame.columns) for row in first + others)


def main() -> None:
    skewsim, chosen = arguments(__doc__, list(cases()))
    with tempfile.TemporaryDirectory() as folder:
        check_all(HarmChecker(skewsim, Path(folder)), chosen, threads=1)


if __name__ == "__main__":
    main()
