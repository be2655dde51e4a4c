"""Runs the blocks of docs/from-table-to-fix.md in an empty folder, and checks what the page says of them.

python tools/check_how_to.py target/debug/skewsim
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs/from-table-to-fix.md"
SESSION = """from pyspark.sql import SparkSession
spark = SparkSession.builder.master("local[2]").config("spark.ui.enabled", False).getOrCreate()
"""


def main() -> None:
    blocks = re.findall(r"^```(\w+)\n(.*?)^```$", PAGE.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    shell, python = ([code for language, code in blocks if language == wanted] for wanted in ("sh", "python"))
    path = os.pathsep.join([str(Path(sys.argv[1]).resolve().parent), str(Path(sys.executable).parent)])
    variables = {**os.environ, "PATH": path + os.pathsep + os.environ["PATH"], "SPARK_LOCAL_IP": "127.0.0.1"}
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["sh", "-ec", "".join(shell)], cwd=folder, env=variables, check=True)
        subprocess.run([sys.executable, "-c", SESSION + "".join(python)], cwd=folder, env=variables, check=True)
        names = ["flights.profile.json", *(f"output/flights-to-airports/{name}.json" for name in ("result", "verify"))]
        profile, result, verified = (json.loads(Path(folder, name).read_text(encoding="utf-8")) for name in names)

    destinations = profile["keys"]["dest"]
    assert (profile["rows"], destinations["distinct"]) == (336_776, 105)
    assert [top["key"] for top in destinations["top"][:3]] == ["ORD", "ATL", "LAX"]
    winner = next(each for each in result["strategies"] if each["strategy"] == result["winner"])
    assert winner["strategy"] == "broadcast" and winner["code"]["pyspark"] in python, winner["code"]
    assert len(verified["strategies"]) == 2
    for each in verified["strategies"]:
        assert each["predicted_tasks"] == each["measured_tasks"], each
        predicted, measured = each["predicted_shuffle_write_bytes"], each["measured_shuffle_write_bytes"]
        assert abs(predicted - measured) <= 0.1 * measured, each
    print("the how-to holds")


if __name__ == "__main__":
    main()
