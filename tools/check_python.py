"""Checks the Python package as users get it: the wheel, the sdist, each way to install, and the lessons."""

import argparse
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import venv
import zipfile
from pathlib import Path

import lessons
import nbformat
from fresh_install import ROOT, bare_variables, build_wheel, install, pip

SOURCES = ("Cargo.lock", "Cargo.toml", "pyproject.toml", "benches", "src", "scenarios", "python/skewsim")
PAPERS = ("CHANGELOG.md", "LICENSE", "NOTICE", "README.md", "docs")
METADATA = r"dist-info/(METADATA|RECORD|WHEEL|licenses/(LICENSE|NOTICE|docs/dejavu-licence\.txt))"
PROBE = """
import sys
sys.path.append(sys.argv[1])
import skewsim
assert skewsim.executable().is_relative_to(sys.argv[2]), skewsim.executable()
assert skewsim.run("hot-key-join").winner != "as-is"
"""


def tracked(*paths: str) -> set[str]:
    return set(subprocess.check_output(["git", "ls-files", *paths], cwd=ROOT, text=True).splitlines())


def same(what: str, found: set[str], expected: set[str]) -> None:
    if found != expected:
        raise SystemExit(f"{what} lacks {sorted(expected - found)}, and should not hold {sorted(found - expected)}")


def check_contents(wheel: Path, scratch: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        names = {re.sub(r"^skewsim-[^/]*\.(?=data/|dist-info/)", "", name) for name in archive.namelist()}
    package = {name.removeprefix("python/") for name in tracked("python/skewsim")}
    same("the wheel", {name for name in names if not re.fullmatch(METADATA, name)}, package | {"data/scripts/skewsim"})
    subprocess.run([sys.executable, "-m", "maturin", "sdist", "--out", scratch / "sdist"], cwd=ROOT, check=True)
    [sdist] = (scratch / "sdist").iterdir()
    with tarfile.open(sdist) as tar:
        same(
            "the sdist", {name.partition("/")[2] for name in tar.getnames()}, tracked(*SOURCES, *PAPERS) | {"PKG-INFO"}
        )


def check_other_installs(wheel: Path, python: Path, scratch: Path) -> None:
    """With `--user` and `--target`, a copy runs its own program. It borrows only pandas and such from `python`."""
    [libraries] = python.parent.parent.glob("lib/*/site-packages")
    # Only an environment that sees the system's packages allows `--user`.
    venv.create(scratch / "open", system_site_packages=True, with_pip=True)
    other, user, target = scratch / "open/bin/python", scratch / "user", scratch / "target"
    plain = ("install", "--no-deps", "--no-warn-script-location", "--ignore-installed", wheel)
    pip(other, *plain, "--user", PYTHONUSERBASE=str(user))
    pip(other, *plain, "--target", target)
    for variable, folder in (("PYTHONUSERBASE", user), ("PYTHONPATH", target)):
        variables = bare_variables(scratch) | {variable: str(folder)}
        subprocess.run([other, "-c", PROBE, libraries, folder.resolve()], cwd=scratch, env=variables, check=True)


def check_lessons(python: Path) -> None:
    for lesson, notebook in lessons.executed(python):
        stored = nbformat.read(lesson, as_version=4)
        then, now = ([chart.metadata.get("crc32") for chart in lessons.charts(each)] for each in (stored, notebook))
        if not now or then != now:
            raise SystemExit(f"{lesson.name} does not have today's charts; run tools/lessons.py")
        print(f"{lesson.name}: ok", flush=True)


def run_tests(python: Path, scratch: Path) -> None:
    pip(python, "install", "pytest")
    tests = shutil.copytree(ROOT / "python/tests", scratch / "tests")
    variables = bare_variables(scratch) | {"SKEWSIM_CHECKOUT": str(ROOT)}
    subprocess.run([python, "-m", "pytest", "-q", "-W", "error", tests], cwd=scratch, env=variables, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wheel", type=Path, help="a wheel of this checkout [default: build one]")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        wheel = options.wheel or build_wheel(scratch)
        check_contents(wheel, scratch)
        python = install(wheel, scratch)
        subprocess.run([python.with_name("skewsim"), "--version"], check=True)
        check_lessons(python)
        check_other_installs(wheel, python, scratch)
        run_tests(python, scratch)


if __name__ == "__main__":
    main()
