"""Puts a recording of real Spark beside the simulator's run of the same scenario."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .events import Json


@dataclass
class Case:
    name: str
    real: Json
    simulated: Json
    cores: int

    def stages(self) -> list[tuple[Json, Json]]:
        """Each real stage with its simulated twin. Stages that run side by side may be numbered either way."""

        def real_size(stage: Json) -> tuple[bool, int, int]:
            return sum(stage["shuffle_read_rows"]) > 0, len(stage["task_s"]), stage["shuffle_write_rows"]

        def simulated_size(stage: Json) -> tuple[bool, int, int]:
            return stage["shuffle_read_rows"] > 0, stage["tasks"], stage["shuffle_write_rows"]

        real, simulated = self.real["stages"], self.simulated["stages"]
        return list(zip(sorted(real, key=real_size), sorted(simulated, key=simulated_size), strict=True))


def simulate(binary: str, source: Path, flags: str) -> tuple[Json, Json]:
    """The whole result, and that of the strategy that the flags name, or else of `as-is`."""
    words = flags.split() + ([] if "--strategy" in flags else ["--strategy", "as-is"])
    command = [binary, "run", str(source), *words, "--no-files", "--format", "json"]
    result = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    (own,) = (each for each in result["strategies"] if each["strategy"] == words[words.index("--strategy") + 1])
    return result, own


def cases(binary: str, folder: Path) -> list[Case]:
    found = []
    for scenario in sorted(folder.glob("*.toml")):
        real = json.loads(scenario.with_suffix(".spark.json").read_text(encoding="utf-8"))
        result, simulated = simulate(binary, scenario, real.get("flags", ""))
        found.append(Case(scenario.stem, real, simulated, result["executor_cores"]))
    return found
