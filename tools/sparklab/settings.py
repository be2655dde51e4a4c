"""Prints the name of every setting that the installed Spark declares, for `src/spark/settings.txt`."""

import zipfile
from pathlib import Path
from typing import Any

import pyspark
from pyspark.sql import SparkSession

from .session import start_jvm

# Settings register themselves when the Scala object that declares them is loaded.
DECLARING_CLASSES = ("/internal/config/", "SQLConf$", "/k8s/Config$", "/yarn/config/", "/hive/HiveUtils$")


def main() -> None:
    start_jvm("1g")
    jvm: Any = SparkSession.Builder().getOrCreate().sparkContext._jvm
    for jar in (Path(pyspark.__file__).parent / "jars").glob("spark-*.jar"):
        for entry in zipfile.ZipFile(jar).namelist():
            if entry.endswith("$.class") and any(part in entry for part in DECLARING_CLASSES):
                jvm.java.lang.Class.forName(entry.removesuffix(".class").replace("/", "."))
    registry = jvm.org.apache.spark.internal.config.ConfigEntry
    module = getattr(getattr(jvm.org.apache.spark.internal.config, "ConfigEntry$"), "MODULE$")
    field = module.getClass().getDeclaredField("knownConfigs")
    field.setAccessible(True)
    for name in field.get(module).keySet():
        print(name)
        alternatives = registry.findEntry(name).alternatives()
        for index in range(alternatives.size()):
            print(alternatives.apply(index))


if __name__ == "__main__":
    main()
