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


def cases(binary: str, folder: Path) -> list[Case]:
    found = []
    for scenario in sorted(folder.glob("*.toml")):
        real = json.loads(scenario.with_suffix(".spark.json").read_text(encoding="utf-8"))
        flags = real.get("flags", "").split() or ["--strategy", "as-is"]
        command = [binary, "run", str(scenario), *flags, "--no-files", "--format", "json"]
        result = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
        (simulated,) = (each for each in result["strategies"] if each["strategy"] == flags[1])
        found.append(Case(scenario.stem, real, simulated, result["executor_cores"]))
    return found
