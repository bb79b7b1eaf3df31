"""Mean errors with intervals, and tests between models. All start from `experiments.error_table`."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import wilcoxon
from statsmodels.stats.oneway import anova_oneway

from deadpan.analysis.perception.glmm.inference import holm
from deadpan.analysis.production.performers.experiments import HEADLINE, Task
from deadpan.core.seeds import stream

_RESAMPLES = 2000
_TAKE = ["piece", "performer", "take"]
_VARIANT = ["setting", "target", "model", "features"]


def _interval(values: pd.Series) -> dict[str, float]:
    """A 95% interval for the mean of values indexed by take, resampling both pieces and performers."""
    cells = values.groupby(["piece", "performer"])
    totals, counts = (table.unstack(fill_value=0).to_numpy() for table in (cells.sum(), cells.size()))
    rng = stream(0, "interval")
    pieces, performers = (rng.multinomial(n, np.ones(n) / n, _RESAMPLES) for n in counts.shape)
    total, count = (((pieces @ table) * performers).sum(1) for table in (totals, counts))
    low, high = np.quantile(total[count > 0] / count[count > 0], [0.025, 0.975])
    return {"low": low, "high": high}


def _by_variant(errors: pd.DataFrame, keys: list[str]) -> dict[tuple, pd.Series]:
    return {key: part.set_index(_TAKE)["mse"] for key, part in errors.groupby(keys, sort=False)}


def summarise(errors: pd.DataFrame) -> pd.DataFrame:
    """The mean of the takes' errors. `headline` marks the features that stand for each model."""
    table = pd.DataFrame(
        dict(zip(_VARIANT, key, strict=True)) | {"takes": len(mse), "mse": mse.mean()} | _interval(mse)
        for key, mse in _by_variant(errors, _VARIANT).items()
    )
    return table.assign(headline=table["features"] == table["model"].map(HEADLINE))


def _compare(first: pd.Series, second: pd.Series, unit: str) -> dict[str, object]:
    both = pd.concat([first, second], axis=1, join="inner", keys=["first", "second"])
    difference, means = both["second"] - both["first"], both.groupby(unit).mean()
    change = means["second"] - means["first"]
    testable = len(means) > 1 and change.any()
    return {
        "difference": difference.mean(),
        **_interval(difference),
        "unit": unit,
        "units": len(means),
        "p_anova": anova_oneway(list(means.T.to_numpy()), use_var="equal").pvalue if testable else np.nan,
        "p_wilcoxon": wilcoxon(change).pvalue if testable else np.nan,
    }


def _families(variants: list[tuple]) -> dict[str, list[tuple]]:
    """The pairs that are corrected together: each model's feature sets, and the models themselves."""
    families = {}
    for model in dict.fromkeys(model for model, _ in variants):
        own = [variant for variant in variants if variant[0] == model]
        if len(own) > 1:
            families[model] = list(combinations(own + [v for v in variants if v[0] == "persistence"], 2))
    return families | {"models": list(combinations([v for v in variants if HEADLINE[v[0]] == v[1]], 2))}


def comparisons(errors: pd.DataFrame, task: Task) -> pd.DataFrame:
    """`difference` is the second's error less the first's. The tests take one mean for each `unit`."""
    rows = []
    for (setting, target), part in errors.groupby(["setting", "target"], sort=False):
        unit = "piece" if (task, setting) == ("markings", "score") else "performer"
        variants = _by_variant(part, ["model", "features"])
        for family, pairs in _families(list(variants)).items():
            for pair in pairs:
                names = [features if model == family else model for model, features in pair]
                labels = {"setting": setting, "target": target, "family": family}
                rows.append(
                    labels
                    | {"first": names[0], "second": names[1]}
                    | _compare(variants[pair[0]], variants[pair[1]], unit)
                )
    table = pd.DataFrame(rows)
    if rows:
        families = table.groupby(["setting", "target", "family"])["p_wilcoxon"]
        table["p_holm"] = families.transform(lambda p: holm(p.fillna(1).to_numpy()))
    return table


def between_settings(errors: pd.DataFrame) -> pd.DataFrame:
    """For each model, its score-based error less its performer-based error on the same takes."""
    headline = errors[errors["features"] == errors["model"].map(HEADLINE)]
    found = _by_variant(headline, ["target", "model", "setting"])
    return pd.DataFrame(
        {"target": target, "model": model} | _compare(found[target, model, "performer"], mse, "performer")
        for (target, model, setting), mse in found.items()
        if setting == "score"
        and model != "persistence"
        and mse.index.isin(found.get((target, model, "performer"), mse[:0]).index).any()
    )
