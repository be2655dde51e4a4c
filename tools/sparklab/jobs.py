"""Builds a scenario's job as a DataFrame, plain, salted or with broadcasts."""

from dataclasses import dataclass
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

from .tables import Toml


def names(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def with_work(frame: DataFrame, step: Toml, payload: str) -> DataFrame:
    """Stands in for the user's own code: `digests` hashes of the payload, or a sleep of `sleep_ms`, for each row."""
    if "sleep_ms" in step:
        return frame.withColumn("slept", F.expr(f"java_method('java.lang.Thread', 'sleep', {step['sleep_ms']}L)"))
    digest = F.col(payload)
    for _ in range(step.get("digests", 0)):
        digest = F.sha2(digest, 512)
    return frame.withColumn("digest", digest) if "digests" in step else frame


@dataclass
class Job:
    spark: SparkSession
    data: Path
    strategy: str
    salts: int

    def chain(self, table: str, steps: list[Toml]) -> DataFrame:
        frame = self.spark.read.parquet(str(self.data / table))
        for step in steps:
            frame = with_work(self.apply(frame, step, f"{table}_payload"), step, f"{table}_payload")
        return frame

    def run(self, job: Toml) -> None:
        steps = job["steps"]
        if steps and steps[-1]["op"] == "write":
            writer = self.chain(job["from"], steps[:-1]).write.mode("overwrite")
            writer.partitionBy(*names(steps[-1].get("by", []))).parquet(str(self.data / "written"))
        else:
            self.chain(job["from"], steps).write.format("noop").mode("overwrite").save()

    def apply(self, frame: DataFrame, step: Toml, payload: str) -> DataFrame:
        by = names(step.get("by", []))
        count = [step["partitions"]] if "partitions" in step else []
        match step["op"]:
            case "filter":
                return frame.where(F.pmod(F.hash(payload), F.lit(10_000)) < step["keep"] * 10_000)
            case "project":
                return frame.select(*names(step["columns"]))
            case "join":
                return self.join(frame, step)
            case "aggregate":
                return self.aggregate(frame, step, payload)
            case "window":
                order = Window.partitionBy(*by).orderBy(step.get("order", payload))
                return frame.withColumn("row_number", F.row_number().over(order))
            case "sort":
                return frame.orderBy(*by)
            case "repartition":
                return frame.repartition(*count, *by)
            case "rebalance":
                return frame.hint("rebalance", *by)
        raise ValueError(f"unknown step {step['op']}")

    def salted(self, frame: DataFrame) -> DataFrame:
        return frame.withColumn("salt", (F.rand(1) * self.salts).cast("int"))

    def join(self, frame: DataFrame, step: Toml) -> DataFrame:
        other = self.chain(step["with"], step.get("with_steps", []))
        on, how = names(step["on"]), step.get("how", "inner")
        if "hint" in step:
            other = other.hint(step["hint"])
        if self.strategy == "broadcast":
            other = other.hint("broadcast")
        if self.strategy == "salted":
            copies = other.withColumn("salt", F.explode(F.sequence(F.lit(0), F.lit(self.salts - 1))))
            return self.salted(frame).join(copies, [*on, "salt"], how).drop("salt")
        return frame.join(other, on, how)

    def aggregate(self, frame: DataFrame, step: Toml, payload: str) -> DataFrame:
        by, function = names(step.get("by", [])), step.get("function", "sum")
        value = F.col(step.get("of", payload))
        measure = {
            "sum": F.sum(value if "of" in step else F.crc32(value)),
            "count": F.count("*"),
            "count_distinct": F.count_distinct(value),
            "collect_list": F.collect_list(value),
        }[function].alias(function)
        if self.strategy == "two-phase":
            merged = F.flatten(F.collect_list(function)) if function == "collect_list" else F.sum(function)
            return self.salted(frame).groupBy(*by, "salt").agg(measure).groupBy(*by).agg(merged.alias(function))
        return frame.groupBy(*by).agg(measure)
