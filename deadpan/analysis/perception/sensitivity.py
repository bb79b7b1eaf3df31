"""The default analysis of a same/different study: a probit mixed model of the response.

With the signal coded ±0.5, each condition's slope is its yes/no d' and its intercept is -c.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtr, stdtrit

from deadpan.analysis.perception.glmm.fit import Separation, fit_glmm
from deadpan.analysis.perception.glmm.result import GlmmFit
from deadpan.analysis.perception.sdt import dprime_differencing, dprime_independent
from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Floats

ALPHA = 0.05
SEPARATION_PRIOR_SD = 2.5


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """`conditions` has a row per condition and measure; `contrasts` sets each condition against the first."""

    fit: GlmmFit
    conditions: pd.DataFrame
    contrasts: pd.DataFrame
    varies_over: list[str]
    shrunk: bool


def _signed_square(model: Callable[[float, float], float]) -> Callable[[float, float], float]:
    """These d' grow as the square root of the yes/no d' near 0, so only their squares are near normal."""

    def measure(intercept: float, slope: float) -> float:
        low, high = ndtr(np.clip([intercept - abs(slope) / 2, intercept + abs(slope) / 2], -7, 7))
        return float(np.sign(slope) * model(high, low) ** 2)

    return measure


_SQUARED = {
    "dprime_sd_differencing": _signed_square(dprime_differencing),
    "dprime_sd_independent": _signed_square(dprime_independent),
}
_MEASURES: dict[str, Callable[[float, float], float]] = {
    "dprime_yesno": lambda intercept, slope: slope,
    **_SQUARED,
    "c": lambda intercept, slope: -intercept,
}


def model_table(trials: pd.DataFrame) -> pd.DataFrame:
    heard = zip(trials["performer_1"], trials["performer_2"], strict=True)
    return trials.assign(
        said_different=(trials["response"] == "different").astype(int),
        signal=np.where(trials["correct_answer"] == "different", 0.5, -0.5),
        pair=[" & ".join(sorted(pair)) for pair in heard],
    )


def default_formula(table: pd.DataFrame) -> tuple[str, list[str]]:
    """Bias and sensitivity vary over listeners and items, overall and within each condition."""
    several = table["condition"].nunique() > 1
    groups = [name for name in ("participant", "excerpt") if table[name].nunique() > 1]
    if table.loc[table["signal"] > 0, "pair"].nunique() > 1:
        groups.append("pair")
    terms = ["0 + condition + condition:signal" if several else "signal"]
    for group in groups:
        # A pair is always same or always different, so it has no slope.
        effects = "1 |" if group == "pair" else "1 + signal ||"
        terms += [f"({effects} {group}{within})" for within in ["", ":condition"][: 1 + several]]
    return "said_different ~ " + " + ".join(terms), groups


def _linearise(fit: GlmmFit, name: str, condition: int) -> tuple[float, Floats]:
    """A measure's value for one condition, and its gradient in the coefficients."""
    places = [condition, len(fit.coefficients) // 2 + condition]
    at, gradient = fit.coefficients.to_numpy()[places], np.zeros(len(fit.coefficients))
    measure = _MEASURES[name]
    gradient[places] = [(measure(*(at + axis)) - measure(*(at - axis))) / 2e-4 for axis in 1e-4 * np.eye(2)]
    return measure(*at), gradient


def _test(fit: GlmmFit, value: float, gradient: Floats, most_df: float) -> dict[str, float]:
    se, df = fit.satterthwaite(gradient)
    df = min(max(df, 1), most_df)
    reach = float(stdtrit(df, 1 - ALPHA / 2)) * se
    p = float(2 * stdtr(df, -abs(value) / se))
    return {"estimate": value, "lower": value - reach, "upper": value + reach, "df": df, "p": p}


def _rooted(row: dict[str, float]) -> dict[str, float]:
    return row | {name: max(row[name], 0) ** 0.5 for name in ("estimate", "lower", "upper")}


def _rooted_difference(row: dict[str, float], first: float, second: float) -> dict[str, float]:
    """A difference of squares as a difference of d', holding the mean of the two squares fixed."""
    middle = max((first + second) / 2, 0)

    def root(difference: float) -> float:
        low = max(middle - abs(difference) / 2, 0)
        return float(np.sign(difference) * ((low + abs(difference)) ** 0.5 - low**0.5))

    estimate = max(second, 0) ** 0.5 - max(first, 0) ** 0.5
    bounds = {"lower": min(root(row["lower"]), estimate), "upper": max(root(row["upper"]), estimate)}
    return row | bounds | {"estimate": estimate}


def estimate_sensitivity(trials: pd.DataFrame) -> Sensitivity:
    """`condition` is categorical, and its first category is the reference of the planned contrasts."""
    from statsmodels.stats.multitest import multipletests

    table = model_table(trials)
    kinds = table.groupby("condition", observed=True)["signal"].nunique()
    names = list(kinds.index)
    if (kinds < 2).any():
        raise DeadpanError(
            f"'{kinds.idxmin()}' has not had both same and different trials yet. Collect more data."
        )
    formula, groups = default_formula(table)
    try:
        fit, shrunk = fit_glmm(formula, table, "probit"), False
    except Separation:
        fit, shrunk = fit_glmm(formula, table, "probit", prior_sd=SEPARATION_PRIOR_SD), True
    most_df = table["participant"].nunique() - 1 or np.inf
    rows, contrasts = [], []
    for measure in _MEASURES:
        points = [_linearise(fit, measure, index) for index in range(len(names))]
        for name, (value, gradient) in zip(names, points, strict=True):
            row = _test(fit, value, gradient, most_df)
            rows.append(
                {"condition": name, "measure": measure, **(_rooted(row) if measure in _SQUARED else row)}
            )
            if name != names[0] and measure != "dprime_sd_independent":
                row = _test(fit, value - points[0][0], gradient - points[0][1], most_df)
                row = _rooted_difference(row, points[0][0], value) if measure in _SQUARED else row
                contrasts.append({"condition": name, "reference": names[0], "measure": measure, **row})
    columns = ["condition", "reference", "measure", "estimate", "lower", "upper", "df", "p"]
    per_condition, differences = pd.DataFrame(rows), pd.DataFrame(contrasts, columns=columns)
    for frame in (per_condition, differences):
        frame["p_holm"] = frame.groupby("measure")["p"].transform(
            lambda p: multipletests(p, method="holm")[1]
        )
    differences["claimed"] = _claims(differences)
    return Sensitivity(fit, per_condition, differences, groups, shrunk)


def _claims(contrasts: pd.DataFrame) -> pd.Series:
    """A change of d' is claimed only if both scales show it, in one direction: yes/no d' moves with bias."""
    direction = np.sign(contrasts["estimate"].astype(float)) * (contrasts["p_holm"] < ALPHA)
    family = [contrasts["condition"], contrasts["measure"] == "c"]
    return direction.groupby(family).transform("mean").abs() == 1
