"""Starts local Spark on the loopback address."""

from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

# An open cost as large as a partition gives every file its own scan task.
ONE_TASK_PER_FILE = {"spark.sql.files.maxPartitionBytes": "8g", "spark.sql.files.openCostInBytes": "8g"}


def start_jvm(heap: str) -> None:
    """The JVM outlives each session, so it stays warm, and keeps the first session's settings as defaults."""
    settings: dict[str, Any] = {
        "spark.master": "local[1]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": heap,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    SparkSession.Builder().config(map=settings).getOrCreate().stop()


def start_spark(scenario: dict[str, Any], scratch: Path) -> SparkSession:
    settings = {
        "spark.sql.warehouse.dir": scratch / "warehouse",
        "spark.eventLog.enabled": True,
        "spark.eventLog.compress": False,
        "spark.eventLog.rolling.enabled": False,
        "spark.eventLog.dir": scratch,
        **ONE_TASK_PER_FILE,
        **scenario.get("spark", {}),
    }
    builder = SparkSession.Builder().master(f"local[{scenario['cluster']['cores']}]")
    for name, value in settings.items():
        builder = builder.config(name, str(value).lower() if isinstance(value, bool) else str(value))
    spark = builder.getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    return spark
