"""What a command printed, and the files that it writes, held without leaving any on the disk."""

import logging
import os
import sys
import tempfile
import weakref
from pathlib import Path
from typing import Any, SupportsBytes

from skewsim._process import Call, Printed, SkewsimError

KEPT = (".csv", ".json", ".png", ".svg")
LARGE_FILE = 4 << 20

log = logging.getLogger("skewsim")


class OpenFile:
    """A large file that is read only when it is wanted. Being open, it outlives its name."""

    def __init__(self, path: Path) -> None:
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)

    def __bytes__(self) -> bytes:
        with open(self._descriptor, "rb", closefd=False) as file:
            file.seek(0)
            return file.read()

    def __reduce__(self) -> tuple[Any, ...]:
        return bytes, (bytes(self),)


class Output:
    """Charts and tasks take longer to write than to simulate, so unless `eager`, a second run writes them on demand.

    The same input gives the same bytes, which is also how that run notices an input that has changed.
    """

    def __init__(self, call: Call, *, out: str | os.PathLike[str] | None = None, eager: bool | None = None) -> None:
        self._call = call
        self._files: dict[str, SupportsBytes] | None = None
        if out is not None:
            printed, self._files = self._write(Path(out).expanduser().absolute())
        elif eager or (eager is None and "ipykernel" in sys.modules):
            printed, self._files = self._write_and_forget()
        else:
            printed = call.run(("no-files", None))
        self.data, self.notes = printed.data, printed.notes
        for note in self.notes:
            log.warning("note: %s", note)

    @property
    def files(self) -> dict[str, SupportsBytes]:
        if self._files is None:
            advice = "call again, with eager=True if the input may change or go"
            try:
                printed, files = self._write_and_forget()
            except SkewsimError as error:
                raise SkewsimError(
                    f"the charts and tables need a second run, which failed: {error}\n{advice}"
                ) from None
            if printed.data != self.data:
                raise SkewsimError(f"the input has changed since this result was made; {advice}")
            self._files = files
        return self._files

    def _write_and_forget(self) -> tuple[Printed, dict[str, SupportsBytes]]:
        with tempfile.TemporaryDirectory(prefix="skewsim-") as scratch:
            return self._write(Path(scratch))

    def _write(self, folder: Path) -> tuple[Printed, dict[str, SupportsBytes]]:
        # The folder may have other files. The command replaces each of its own with a new one.
        earlier = _listing(folder)
        printed = self._call.run(("out", folder))
        return printed, {name: _hold(folder / name) for name, _ in sorted(_listing(folder) - earlier)}


def _listing(folder: Path) -> set[tuple[str, int]]:
    if not folder.is_dir():
        return set()
    with os.scandir(folder) as entries:
        return {(each.name, each.inode()) for each in entries if each.name.endswith(KEPT) and each.is_file()}


def _hold(path: Path) -> SupportsBytes:
    # Windows cannot remove an open file.
    return OpenFile(path) if os.name == "posix" and path.stat().st_size > LARGE_FILE else path.read_bytes()
