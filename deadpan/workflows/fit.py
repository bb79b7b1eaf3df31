"""Any binomial mixed model, on a table in a file."""

from pathlib import Path

import pandas as pd

from deadpan.analysis.perception.glmm.design import build_design
from deadpan.analysis.perception.glmm.fit import Model
from deadpan.analysis.perception.glmm.links import Link
from deadpan.analysis.perception.glmm.result import GlmmFit
from deadpan.core.files import StrPath
from deadpan.core.tables import read_table


def fit(table: StrPath | pd.DataFrame, formula: str, *, link: Link = "logit") -> GlmmFit:
    """Fit an lme4 formula to a data frame or a CSV file."""
    data = table if isinstance(table, pd.DataFrame) else read_table(Path(table))
    return Model(build_design(formula, data), link).fit_what_is_finite()
