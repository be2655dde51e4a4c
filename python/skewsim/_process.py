"""Finds the program and runs it."""

import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import files
from pathlib import Path

PROGRAM = "skewsim.exe" if os.name == "nt" else "skewsim"


class SkewsimError(Exception):
    """The command failed. The message is the command's own."""


class InputError(SkewsimError, ValueError):
    """The input or an option is wrong."""


class OverBudget(SkewsimError):
    """A log breaks a budget that `fail_on` gave."""


@cache
def executable() -> Path:
    """The `skewsim` program that was installed with this package, whatever the PATH has."""
    # `pip install --target` moves the scripts after it has recorded their places.
    moved = Path(__file__).parent.parent / "bin" / PROGRAM
    recorded = (Path(str(file.locate())) for file in files("skewsim") or () if file.name == PROGRAM)
    for path in (moved, *recorded):
        if path.is_file():
            return path.resolve()
    raise SkewsimError("the skewsim program is missing from this installation; install the package again")


@dataclass(frozen=True)
class Staged:
    """An input from memory, which is a file only while the command runs. `beside` has the files that it names."""

    name: str
    content: bytes
    beside: Mapping[str, bytes] = field(default_factory=dict)


Argument = str | Path | Staged
Flag = tuple[str, Argument | None]


@dataclass(frozen=True)
class Printed:
    data: bytes
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Call:
    """A command line that can be run again, also after a change of directory."""

    command: str
    inputs: Sequence[Argument] = ()
    flags: Sequence[Flag] = ()
    directory: str = field(default_factory=os.getcwd)

    def run(self, *more: Flag) -> Printed:
        flags = [*self.flags, *more]
        staged = [each for each in (*self.inputs, *(value for _, value in flags)) if isinstance(each, Staged)]
        if not staged:
            return self._run(flags, self.directory, self.directory)
        with tempfile.TemporaryDirectory(prefix="skewsim-") as scratch:
            for each in staged:
                for name, content in {each.name: each.content, **each.beside}.items():
                    Path(scratch, name).write_bytes(content)
            # Reports repeat the input's path, and a temporary one would mean nothing there.
            return self._run(flags, scratch if isinstance(self.inputs[0], Staged) else self.directory, scratch)

    def _run(self, flags: Sequence[Flag], directory: str, scratch: str) -> Printed:
        def spelt(argument: Argument) -> str:
            if isinstance(argument, Staged):
                return argument.name if directory == scratch else os.path.join(scratch, argument.name)
            if isinstance(argument, Path) and directory != self.directory:
                return os.path.join(self.directory, argument)
            return str(argument)

        # `=` and `--` keep a value that starts with a hyphen from being taken for a flag.
        options = [f"--{name}" if value is None else f"--{name}={spelt(value)}" for name, value in flags]
        line = [str(executable()), self.command, *options, "--", *map(spelt, self.inputs)]
        status, data, said = _finish(line, directory)
        if status:
            raise _failure(status, said if scratch == self.directory else said.replace(scratch + os.sep, ""))
        notes = (line.removeprefix("note: ") for line in said.splitlines() if line.startswith("note: "))
        return Printed(data, tuple(notes))


def _finish(line: list[str], directory: str) -> tuple[int, bytes, str]:
    pipe = subprocess.PIPE
    with subprocess.Popen(line, cwd=directory, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe) as child:
        try:
            data, said = child.communicate()
        except BaseException:
            # Unlike a kill, this lets the command clear away its unfinished files.
            child.terminate()
            child.wait()
            raise
    return child.returncode, data, said.decode(errors="replace")


def _failure(status: int, said: str) -> SkewsimError:
    if status == 1 and (at := said.find("over budget: ")) >= 0 and "error: " not in said:
        return OverBudget(said[at:].strip())
    # Notes and progress come before the error, and advice on the command line's own syntax after it.
    message = said.partition("error: ")[2] or said
    message = message.partition("\n\nUsage: ")[0].partition("\n\nFor more information")[0].strip()
    if status == 2:
        return InputError(message)
    ending = f"skewsim was ended by signal {-status}" if status < 0 else f"skewsim exited with status {status}"
    return SkewsimError(message if status == 1 and message else f"{ending}\n{message}".strip())
