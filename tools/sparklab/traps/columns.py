"""Adding columns: in a loop, at once, and by the folk remedies."""

from collections.abc import Iterator
from functools import reduce

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from .bench import Case, Lab, computing


def multiple(index: int, of: str = "id") -> Column:
    return F.col(of) * (index + 2)


def added(frame: DataFrame, style: str, count: int) -> DataFrame:
    names = [f"c{index}" for index in range(count)]
    match style:
        case "select":
            return frame.select("*", *(multiple(index).alias(name) for index, name in enumerate(names)))
        case "withColumns":
            return frame.withColumns({name: multiple(index) for index, name in enumerate(names)})
        case "reduce":
            return reduce(lambda so_far, index: so_far.withColumn(names[index], multiple(index)), range(count), frame)
    for index, name in enumerate(names):
        if style == "temp-views":
            frame.createOrReplaceTempView("so_far")
            frame = frame.sparkSession.sql(f"SELECT *, id * {index + 2} AS {name} FROM so_far")
        elif style == "temp-views-of-withColumn":
            frame.withColumn(name, multiple(index)).createOrReplaceTempView("so_far")
            frame = frame.sparkSession.sql("SELECT * FROM so_far")
        else:
            frame = frame.withColumn(name if style == "loop" else "c", multiple(index))
    return frame


def computed(frame: DataFrame, variant: str, count: int) -> DataFrame:
    """A few columns on many rows, where the tasks' time counts."""
    plain = [multiple(index).alias(f"c{index}") for index in range(count)]
    condition = F.col("id") % 3 == 0
    match variant:
        case "repeated-when":
            return frame.select("id", *(F.when(condition, multiple(index)).otherwise(index) for index in range(count)))
        case "when-struct":
            other = F.struct(*(F.lit(index).cast("long").alias(f"c{index}") for index in range(count)))
            return frame.withColumn("all", F.when(condition, F.struct(*plain)).otherwise(other)).select("id", "all.*")
        case "transform-array":
            array = F.transform(F.array(*(F.col("id") + index for index in range(count))), lambda value: value * 2)
            return frame.select("id", array.alias("all")).select("id", *(F.col("all")[index] for index in range(count)))
    return frame.select("id", *plain)


def cases(lab: Lab) -> Iterator[Case]:
    def case(style: str, count: int, width: int = 1, rows: int = 100_000) -> Case:
        table = lab.spark.range(rows).selectExpr("id", *(f"id + {index} AS t{index}" for index in range(1, width)))
        return Case(style, f"columns={count} table_columns={width}", rows, computing(added, table, style, count))

    for count in (20, 80, 160, 280, 300, 440, 480):
        yield case("loop", count)
    for count in (20, 80, 160, 440, 480):
        yield from (case(style, count) for style in ("select", "withColumns"))
    yield from (case(style, count) for style in ("temp-views", "temp-views-of-withColumn") for count in (30, 120))
    yield case("reduce", 80)
    yield from (case(style, 70, 450) for style in ("loop", "select"))
    yield from (case("withColumns", count, rows=1_500_000) for count in (60, 140))
    yield from (case("loop-overwriting-one-column", count) for count in (120, 300))
    for variant in ("plain-columns", "repeated-when", "when-struct", "transform-array"):
        for count, rows in ((3, 30_000_000), (12, 15_000_000)):
            table = lab.spark.range(0, rows, 1, 4)
            yield Case(variant, f"columns={count}", rows, computing(computed, table, variant, count))
