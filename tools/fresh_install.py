"""Builds the wheel, and installs it as a user would: in a new virtual environment outside the checkout."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def build_wheel(scratch: Path) -> Path:
    """Builds as `pip install .` does, in the checkout's own `target/`."""
    pip(Path(sys.executable), "wheel", "--no-deps", "--wheel-dir", scratch / "dist", ROOT)
    [wheel] = (scratch / "dist").glob("*.whl")
    return wheel


def install(wheel: Path, scratch: Path) -> Path:
    """The Python of an environment that has the package and a kernel, and nothing else."""
    venv.create(scratch / "venv", with_pip=True)
    python = scratch / "venv/bin/python"
    pip(python, "install", wheel, "ipykernel")
    return python


def pip(python: Path, *arguments: str | Path, **variables: str) -> None:
    command = [python, "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments]
    subprocess.run(command, check=True, env=os.environ | variables)


def bare_variables(home: Path) -> dict[str, str]:
    """Environment variables that lead to no program, so to neither skewsim nor Spark, and to nobody's settings."""
    return {"PATH": str(home / "no-programs"), "HOME": str(home), "LANG": "C.UTF-8", "PYTHONDONTWRITEBYTECODE": "1"}
