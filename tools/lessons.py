"""Runs the lessons against a newly built wheel, and stores their outputs in notebooks/."""

import argparse
import base64
import io
import json
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbformat
from fresh_install import ROOT, bare_variables, build_wheel, install
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from PIL import Image

LESSONS = ROOT / "notebooks"
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}
# A chart has a few flat colours, and their blends at the edges. With a palette it takes a quarter of the bytes.
COLOURS = 128


def executed(python: Path, pattern: str = "*") -> Iterator[tuple[Path, Any]]:
    """Each lesson's file, and the notebook after a run in a copy of the folder. A cell that raises ends the run."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        copy = shutil.copytree(LESSONS, scratch / "notebooks")
        files = set(copy.rglob("*"))
        kernel = {"argv": [str(python), "-m", "ipykernel", "-f", "{connection_file}"], "display_name": "Python 3"}
        (scratch / "kernels/lesson").mkdir(parents=True)
        (scratch / "kernels/lesson/kernel.json").write_text(json.dumps(kernel))
        kernels = KernelSpecManager(kernel_dirs=[str(scratch / "kernels")])
        for lesson in sorted(LESSONS.glob(f"{pattern}.ipynb")):
            notebook = nbformat.read(lesson, as_version=4)
            manager = AsyncKernelManager(kernel_name="lesson", kernel_spec_manager=kernels, transport="ipc")
            manager.ip = str(scratch / "socket")
            client = NotebookClient(notebook, km=manager, timeout=120, record_timing=False, coalesce_streams=True)
            client.execute(cwd=str(copy), env=bare_variables(scratch), cleanup_kc=True)
            notebook.metadata = nbformat.from_dict(METADATA)
            if left := set(copy.rglob("*")) - files:
                raise SystemExit(f"{lesson.name} left files behind: {sorted(map(str, left))}")
            if any(str(folder) in json.dumps(notebook) for folder in (scratch, python.parent.parent, ROOT)):
                raise SystemExit(f"{lesson.name} shows a path of this machine")
            for chart in charts(notebook):
                shrink(chart)
            yield lesson, notebook


def charts(notebook: Any) -> list[Any]:
    return [out for cell in notebook.cells for out in cell.get("outputs", ()) if "image/png" in out.get("data", ())]


def shrink(chart: Any) -> None:
    """The original's checksum stays, so that a stale chart can be told whichever Pillow stored it."""
    original, smaller = base64.b64decode(chart.data["image/png"]), io.BytesIO()
    Image.open(io.BytesIO(original)).quantize(COLOURS, Image.Quantize.MAXCOVERAGE).save(smaller, "PNG", optimize=True)
    chart.data["image/png"] = base64.b64encode(smaller.getvalue()).decode()
    chart.metadata["crc32"] = zlib.crc32(original)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="*", help="which lessons, such as '3-*' [default: all]")
    parser.add_argument("--python", type=Path, help="build nothing, and use this Python's skewsim and ipykernel")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        python = options.python or install(build_wheel(Path(scratch)), Path(scratch))
        for lesson, notebook in executed(python.absolute(), options.pattern):
            nbformat.write(notebook, lesson)
            print(f"{lesson.name}: {len(charts(notebook))} charts, {lesson.stat().st_size // 1000} kB", flush=True)


if __name__ == "__main__":
    main()
