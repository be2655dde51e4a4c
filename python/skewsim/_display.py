"""Charts and text that show themselves in Jupyter."""

import base64
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

# Half of a chart's pixels, so that it is sharp on a dense screen.
SHOWN_WIDTH = 800


class Text(str):
    """A string that a prompt or a notebook shows as it reads, without quotes or escapes."""

    def __repr__(self) -> str:
        return str(self).rstrip()


@dataclass(frozen=True, repr=False)
class Chart:
    """One of the command's charts. Jupyter gets the PNG, which code hosts show too."""

    name: str
    png: bytes
    svg: str

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the chart in the format of the path's ending, `.png` or `.svg`."""
        target = Path(path).expanduser()
        content = {".png": self.png, ".svg": self.svg.encode()}.get(target.suffix.lower())
        if content is None:
            raise ValueError(f"`{target.name}` must end in .png or .svg")
        target.write_bytes(content)

    def __repr__(self) -> str:
        return f"<Chart {self.name}>"

    def _repr_png_(self) -> tuple[str, dict[str, int]]:
        return base64.b64encode(self.png).decode(), {"width": SHOWN_WIDTH}


class Charts(dict[str, Chart]):
    """A result's charts by name. Jupyter shows them all."""

    def __missing__(self, name: str) -> NoReturn:
        raise KeyError(f"no chart `{name}`; this result has {', '.join(self) or 'none'}")

    def _ipython_display_(self) -> None:
        show(*self.values())


def show(*things: object, **options: Any) -> None:
    """Only IPython calls this, so IPython is there."""
    from IPython.display import display

    display(*things, **options)
