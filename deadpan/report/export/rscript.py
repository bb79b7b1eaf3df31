"""An R script that refits the report's models with lme4, and the tables that it reads."""

import re
from collections.abc import Iterable, Mapping

import pandas as pd

from deadpan import __version__
from deadpan.analysis.perception.glmm.result import GlmmFit
from deadpan.core.tables import table_text
from deadpan.report.page import templates


def _string(text: str) -> str:
    """An R literal in plain ASCII, which no name can break out of."""
    return '"' + re.sub(r'[^ -~]|["\\]', lambda found: f"\\U{{{ord(found[0]):x}}}", text) + '"'


def _vector(items: Iterable[str]) -> str:
    return f"c({', '.join(items)})"


def r_files(models: Mapping[str, tuple[GlmmFit, pd.DataFrame]], banner: str) -> dict[str, str]:
    files, entries = {}, []
    for name, (fit, table) in models.items():
        words = re.findall(r"[\w.]+", fit.formula)
        used = table[[column for column in table if column in words]]
        used = used.astype(dict.fromkeys(used.select_dtypes(bool), int))
        files[f"models/{name}.csv"] = table_text(used)
        factors = {
            _string(column): _vector(
                map(_string, map(str, cells.cat.remove_unused_categories().cat.categories))
            )
            if isinstance(cells.dtype, pd.CategoricalDtype)
            else "character()"
            for column, cells in used.select_dtypes(exclude="number").items()
        }
        entries.append(
            {
                "name": _string(name),
                "formula": fit.formula,
                "link": fit.link,
                "factors": ", ".join(f"{column} = {levels}" for column, levels in factors.items()),
                "terms": _vector(map(_string, fit.names)),
                "estimates": _vector(f"{value:.6f}".replace("nan", "NA") for value in fit.estimates),
                "loglik": f"{fit.loglik:.6f}",
            }
        )
    script = templates().overlay(autoescape=False).get_template("analysis.R")
    return files | {"analysis.R": script.render(models=entries, banner=banner, version=__version__) + "\n"}
