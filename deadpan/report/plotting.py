"""The look of every figure."""

import io
from collections.abc import Callable
from typing import Any

import matplotlib
from matplotlib.figure import Figure as Canvas
from matplotlib.font_manager import get_font_names
from matplotlib.rcsetup import cycler

from deadpan.report.page import Figure

# Okabe and Ito's palette, which stays distinct under colour blindness.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]
GREY = "#8a93a0"
# matplotlib's own font would draw Chinese, Japanese and Korean names as boxes.
_CJK = ("Noto Sans CJK JP", "WenQuanYi Zen Hei", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic")
_STYLE = {
    "font.family": ["DejaVu Sans", *sorted({*_CJK} & {*get_font_names()})],
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10.5,
    "axes.prop_cycle": cycler(color=COLOURS),
    "legend.frameon": False,
    "text.parse_math": False,
    "svg.hashsalt": "deadpan",
}


def figure(
    name: str, caption: str, draw: Callable[[Canvas], None], size: tuple[float, float] = (9, 3)
) -> Figure:
    """Call `draw` on a fresh canvas of `size` inches."""

    def save(**options: Any) -> bytes:
        with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
            canvas.savefig(file := io.BytesIO(), **options)
        return file.getvalue()

    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        draw(canvas := Canvas(figsize=size, layout="constrained"))
    svg = save(format="svg", metadata={"Date": None})
    canvas.set_layout_engine("none")  # laying out is the slow half of drawing, and is done
    return Figure(name, caption, svg, lambda: save(format="png", dpi=300, pil_kwargs={"compress_level": 1}))
