"""The analysis of section 6.3 of the thesis: logit mixed models of accuracy, with random intercepts."""

from dataclasses import dataclass

import pandas as pd

from deadpan.analysis.perception.counts import COUNTS, sdt_table
from deadpan.analysis.perception.glmm.fit import Separation, fit_glmm
from deadpan.analysis.perception.glmm.result import GlmmFit
from deadpan.analysis.perception.sdt import sdt

GROUPS = ("musician", "non-musician")


@dataclass(frozen=True, eq=False)
class ThesisAnalysis:
    """Tables 6.3, 6.4 and 6.5, the AIC comparison, and pooled d' with "same" as the signal of beta."""

    demographics: pd.DataFrame
    model: pd.DataFrame
    subsets: pd.DataFrame
    aic: pd.DataFrame
    dprime: float
    beta: float
    left_out: int
    notes: list[str]
    models: dict[str, tuple[GlmmFit, pd.DataFrame]]


def _demographics(listeners: pd.DataFrame) -> pd.DataFrame:
    people = listeners.reindex(columns=["group", "gender", "age"])
    people["age"] = pd.to_numeric(people["age"], errors="coerce")
    table = pd.DataFrame(
        {
            "group": name,
            "listeners": len(group),
            "men": int((group["gender"] == "man").sum()),
            "women": int((group["gender"] == "woman").sum()),
            "age_mean": group["age"].mean(),
            "age_sd": group["age"].std(),
        }
        for name, group in [("all", people), *people.groupby("group")]
    )
    return table.drop(columns=["men", "women"] * ("gender" not in listeners)).dropna(axis=1, how="all")


def _named(text: str, labels: dict[str, str]) -> str:
    return " × ".join(labels.get(part, part) for part in text.split(":"))


def thesis_analysis(trials: pd.DataFrame, listeners: pd.DataFrame) -> ThesisAnalysis:
    """As in the thesis, listeners in neither group are left out, provided that both groups are present."""
    grouped = set(GROUPS) <= set(trials["group"])
    everyone = trials["participant"].nunique()
    trials = trials[trials["group"].isin(GROUPS)] if grouped else trials
    # Conditions enter the formula under made-up names, so that theirs stay text.
    present = trials["condition"].cat.remove_unused_categories().cat.categories
    labels = {f"condition{n}": str(name) for n, name in enumerate(present[1:])}
    table = trials.filter(["participant", "excerpt"]).assign(
        correct=trials["correct"].astype(int),
        same=(trials["correct_answer"] == "same").astype(int),
        musician=(trials["group"] == "musician").astype(int),
        **{column: (trials["condition"] == name).astype(int) for column, name in labels.items()},
    )
    predictors = [*labels, *["musician"] * grouped]
    same = labels["same"] = "same performer" if "performer_1" in trials else "same"
    notes: list[str] = []

    def fit(terms: list[str], rows: pd.DataFrame, name: str) -> GlmmFit | None:
        random = [
            f"(1 | {group})"
            for group in ("participant", "excerpt")
            if group in rows and rows[group].nunique() > 1
        ]
        try:
            model = fit_glmm("correct ~ " + " + ".join(["1", *terms, *random]), rows)
        except Separation:
            notes.append(
                f"{name} cannot be fitted: in some cell every answer is right, or every answer wrong."
            )
            return None
        if not model.converged:
            notes.append(f"{name} is left out, as its fit did not converge.")
        return model if model.converged else None

    def effects(model: GlmmFit | None) -> pd.DataFrame:
        frame = model.fixed_effects if model else pd.DataFrame(columns=["term", "estimate", "se", "z", "p"])
        return frame.assign(term=[_named(term, labels) for term in frame["term"]])

    additive = ["same", *predictors]
    candidates = {"no predictors": [], f"{same} only": ["same"], "main effects": additive}
    for predictor in predictors:
        candidates[f"main effects + {_named('same:' + predictor, labels)}"] = [*additive, f"same:{predictor}"]
    full = f"main effects + all interactions with {same}"
    candidates[full] = additive + [f"same:{predictor}" for predictor in predictors]
    fits = {name: fit(terms, table, f"The model '{name}'") for name, terms in candidates.items()}
    aic = pd.DataFrame(
        [(name, model.df, model.loglik, model.aic) for name, model in fits.items() if model],
        columns=["model", "parameters", "loglik", "aic"],
    ).sort_values("aic", ignore_index=True)
    subsets = {
        name: effects(fit(predictors, table[table["same"] == code], f"The model of {name} pairs"))
        for name, code in (("same", 1), ("different", 0))
    }
    hits, misses, false_alarms, rejections = sdt_table(trials)[COUNTS].iloc[0]
    pooled = sdt(rejections, false_alarms, misses, hits, "half_count")
    return ThesisAnalysis(
        demographics=_demographics(listeners[listeners["participant"].isin(trials["participant"])]),
        model=effects(fits[full]),
        subsets=pd.concat(subsets, names=["pairs"]).reset_index(level=0).reset_index(drop=True),
        aic=aic.assign(delta_aic=aic["aic"] - aic["aic"].min()),
        dprime=pooled["dprime_yesno"],
        beta=pooled["beta"],
        left_out=everyone - trials["participant"].nunique(),
        notes=notes,
        models={"thesis": (fitted, table)} if (fitted := fits[full]) else {},
    )
