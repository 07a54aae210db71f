"""Sheets of lettered panels. Margins are stated in inches, since measuring them is slow."""

import io
import textwrap
from string import ascii_lowercase
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

STYLE: dict[Any, Any] = {
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    # Stated, so that it is not worked out from every label around.
    "axes.titley": 1.02,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "grid.color": "#E6E6E6",
    "legend.frameon": False,
    # Names come from the study file, and a "$" in one is no formula.
    "text.parse_math": False,
    "pdf.fonttype": 42,
}
LETTERS_IN_AN_INCH = 12
TOP = 0.55


class Picture(NamedTuple):
    png: bytes
    pdf: bytes


class Margins(NamedTuple):
    left: float = 0.8
    right: float = 0.2
    below: float = 0.6
    """Under each row."""
    between: float = 0.3


def sheet(
    rows: int, columns: int, width: float, height: float, margins: Margins
) -> tuple[Figure, list[list[Axes]]]:
    """`width` and `height` are a panel's."""
    left, right, below, between = margins
    size = left + columns * (width + between) - between + right, rows * (TOP + height + below)
    figure = Figure(size)
    grid = figure.add_gridspec(
        rows,
        columns,
        left=left / size[0],
        right=1 - right / size[0],
        bottom=below / size[1],
        top=1 - TOP / size[1],
        wspace=between / width,
        hspace=(below + TOP) / height,
    )
    return figure, [[figure.add_subplot(grid[y, x]) for x in range(columns)] for y in range(rows)]


def title(axes: Axes, text: str) -> None:
    figure: Any = axes.figure
    at, inches = figure.axes.index(axes), axes.get_position().width * figure.get_figwidth()
    letter = ascii_lowercase[at % 26] * (1 + at // 26)
    width = int((LETTERS_IN_AN_INCH + 1) * inches)
    axes.set_title(textwrap.fill(f"({letter}) {text}", width, max_lines=2, placeholder="…"))


def render(figure: Figure) -> Picture:
    png, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", dpi=150, pil_kwargs={"compress_level": 3})
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Picture(png.getvalue(), pdf.getvalue())
