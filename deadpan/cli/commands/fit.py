"""Fitting models."""

from pathlib import Path
from typing import Any

import click

from deadpan.cli.common import emit, json_option
from deadpan.cli.sources import source_options


def _beside(model: Any, lme4: dict[str, Any]) -> list[str]:
    import pandas as pd

    from deadpan.analysis.perception.glmm.result import effects_text

    both = model.fixed_effects[["term", "estimate", "se"]].merge(
        pd.DataFrame(lme4["fixed_effects"]), "left", "term", suffixes=("", " (lme4)")
    )
    note = "lme4 with its default control can stop short; the higher logLik is the better fit."
    return [
        f"\nlme4 {lme4['version']}: logLik {lme4['logLik']:.4f}{', singular' * lme4['singular']}\n",
        effects_text(both),
        *(f"lme4 says: {message}" for message in lme4["messages"]),
        note * (abs(model.loglik - lme4["logLik"]) > 0.01),
    ]


@click.command()
@click.option("--formula", required=True, help="As in lme4: 'y ~ x + (1 + x | participant)'.")
@click.option("--link", type=click.Choice(["logit", "probit"]), default="logit")
@click.option(
    "--engine", type=click.Choice(["native", "lme4"]), default="native", help="lme4 shows both fits."
)
@click.option(
    "--compare", multiple=True, metavar="FORMULA", help="Another model, for AIC and likelihood ratios."
)
@click.option("--bootstrap", default=0, metavar="N", help="Intervals from N parametric refits.")
@click.option("--seed", default=0, help="For the bootstrap.")
@source_options
@json_option
def fit(
    sources: tuple[Path, ...],
    formula: str,
    engine: str,
    compare: tuple[str, ...],
    bootstrap: int,
    seed: int,
    as_json: bool,
    **shared: Any,
) -> None:
    """Fit a binomial mixed model to tables, or to a study's trials."""
    from deadpan.workflows.fit import fit, fit_lme4

    model = fit(sources, formula, compare=compare, bootstrap=bootstrap, seed=seed, **shared)
    result = model.to_dict() | {"engine": "native"}
    lines = [repr(model)]
    if engine == "lme4":
        lme4 = fit_lme4(sources, formula, **shared)
        result, lines = lme4 | {"engine": "lme4", "native": result}, lines + _beside(model, lme4)
        result |= {"comparison": model.comparison} if compare else {}
    emit(as_json, result, *lines)


COMMANDS = [fit]
