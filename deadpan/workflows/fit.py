"""Any binomial mixed model, on a table in a file."""

from pathlib import Path

import pandas as pd

from deadpan.analysis.perception.glmm.fit import fit_glmm
from deadpan.analysis.perception.glmm.links import Link
from deadpan.analysis.perception.glmm.result import GlmmFit
from deadpan.core.files import StrPath
from deadpan.core.tables import read_table


def fit(table: StrPath | pd.DataFrame, formula: str, *, link: Link = "logit") -> GlmmFit:
    """Fit an lme4 formula to a data frame or a CSV file."""
    return fit_glmm(formula, table if isinstance(table, pd.DataFrame) else read_table(Path(table)), link)
