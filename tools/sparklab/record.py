"""Runs scenarios on local Spark and writes what it did beside each, as NAME.spark.json.

A scenario asks for a strategy in a comment: `# flags: --strategy salted --salts 8`.
"""

import argparse
import json
import re
import tempfile
import tomllib
from pathlib import Path

from .events import typical_run
from .jobs import Job
from .session import start_jvm, start_spark
from .tables import write_table


def record(path: Path, runs: int) -> None:
    text = path.read_text(encoding="utf-8")
    scenario = tomllib.loads(text)
    asked = re.search(r"# flags: (--strategy (\S+) --salts (\d+))", text)
    flags, strategy, salts = asked.groups() if asked else ("", "as-is", "1")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for seed, (name, table) in enumerate(scenario["tables"].items()):
            write_table(name, table, path.parent, scratch / "data" / name, seed)
        with start_spark(scenario, scratch) as spark:
            version, log = spark.version, scratch / spark.sparkContext.applicationId
            for _ in range(runs + 1):
                Job(spark, scratch / "data", strategy, int(salts)).run(scenario["job"])
        with open(log, encoding="utf-8") as lines:
            facts = {"spark": version, "flags": flags, **typical_run(lines)}
    path.with_suffix(".spark.json").write_text(json.dumps(facts, separators=(",", ":")) + "\n")
    print(f"{path.stem:32} {facts['runs_job_s']}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="+", type=Path)
    parser.add_argument("--runs", type=int, default=3, help="timed runs after one warm-up")
    parser.add_argument("--heap", default="6g", help="the JVM's heap, which the scenarios' `memory` should match")
    options = parser.parse_args()
    start_jvm(options.heap)
    for path in options.scenarios:
        record(path, options.runs)


if __name__ == "__main__":
    main()
