"""What one analysis contributes to the report, to --json and to the export."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from deadpan.analysis.perception.glmm.result import GlmmFit
from deadpan.report.page import Section


@dataclass(frozen=True, eq=False)
class Part:
    """`sections` is called only when a page is written. `models` are refitted by the exported R script:
    each is a fit and the table that it was fitted to. `method` continues the methods paragraph. The sections of a
    `late` addition follow the main analysis's details instead of preceding them.
    """

    sections: Callable[[], Sequence[Section]]
    findings: Sequence[str] = ()
    json: Mapping[str, Any] = field(default_factory=dict)
    method: Sequence[str] = ()
    models: Mapping[str, tuple[GlmmFit, pd.DataFrame]] = field(default_factory=dict)
    results: Any = None
    late: bool = False
