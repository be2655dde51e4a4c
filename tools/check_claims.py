"""Runs the commands and the snippets of docs/claims.md, the latter in one session of real Spark, beside a PostgreSQL.

python tools/check_claims.py target/debug/skewsim
"""

import json
import logging
import re
import shlex
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from check_fixes import small_spark
from sparklab.postgres import JAR, postgres

PAGE = Path(__file__).parents[1] / "docs/claims.md"
# A command, whether its second strategy is compared with its first, and the verdicts.
COMMAND = re.compile(r"`skewsim ([^`]+)`(?:: (the second is )?((?:(?:, )?(?:faster|slower|level|passes))+))?")
SNIPPET = re.compile(r"^```python\n(.*?)^```$", re.DOTALL | re.MULTILINE)
MARGIN = 1.2


def verdict(outcome: dict[str, Any], baseline: dict[str, Any]) -> str:
    if outcome["status"] != "ok":
        return f"{outcome['status']} ({outcome['reason']})"
    if baseline["status"] == "fails":
        return "passes"
    speedup = baseline["wall_s"] / outcome["wall_s"]
    return "faster" if speedup >= MARGIN else "slower" if speedup <= 1 / MARGIN else "level"


def command_faults(skewsim: Path, page: str) -> Iterator[str]:
    for line, is_pair, said in COMMAND.findall(page):
        arguments = shlex.split(line)
        command = [str(skewsim), *arguments, "--format", "json", "--no-files"]
        printed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
        outcomes = {each["strategy"]: each for each in json.loads(printed)["strategies"]}
        named = arguments[arguments.index("--strategy") + 1].split(",")
        baseline = outcomes[named.pop(0) if is_pair else "as-is"]
        if (found := ", ".join(verdict(outcomes[name], baseline) for name in named)) != said:
            yield f"skewsim {line}: {found}, and the page says {said or 'nothing'}"


def snippet_faults(page: str) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder, postgres() as server:
        spark = small_spark(Path(folder), {"spark.driver.extraClassPath": str(JAR)})
        # Many snippets fail on purpose.
        spark.sparkContext.setLogLevel("OFF")
        logging.disable()
        names = {"spark": spark, "folder": folder, "database": server.options, "psql": server.sql}
        for snippet in SNIPPET.finditer(page):
            # With these, a traceback has the page's line numbers.
            blank_lines = "\n" * page.count("\n", 0, snippet.start(1))
            try:
                exec(compile(blank_lines + snippet[1], PAGE, "exec"), names)
            except Exception:
                yield traceback.format_exc()[:3000]
        spark.stop()


def main() -> None:
    page = PAGE.read_text(encoding="utf-8")
    commands, snippets = len(COMMAND.findall(page)), len(SNIPPET.findall(page))
    faults = [*command_faults(Path(sys.argv[1]).resolve(), page), *snippet_faults(page)]
    print(*faults, f"{commands} commands and {snippets} snippets, of which {len(faults)} failed", sep="\n")
    sys.exit(1 if faults or not commands or not snippets else 0)


if __name__ == "__main__":
    main()
