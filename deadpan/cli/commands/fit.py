"""Fitting models."""

from pathlib import Path
from typing import Any

import click

from deadpan.cli.common import FILE, emit, json_option


@click.command()
@click.argument("table", type=FILE)
@click.option("--formula", required=True, help="As in lme4: 'y ~ x + (1 + x | participant)'.")
@click.option("--link", type=click.Choice(["logit", "probit"]), default="logit")
@click.option("--engine", type=click.Choice(["native"]), default="native", expose_value=False)
@json_option
def fit(table: Path, formula: str, link: Any, as_json: bool) -> None:
    """Fit a binomial mixed model to a table."""
    from deadpan import fit

    model = fit(table, formula, link=link)
    emit(
        as_json,
        model,
        f"{model.n_obs} rows ({model.dropped_rows} dropped for missing values), {link} link",
        f"logLik {model.loglik:.4f}, AIC {model.aic:.2f}, BIC {model.bic:.2f}\n",
        model.fixed_effects.to_string(index=False, float_format="{:.4f}".format) + "\n",
        *(
            f"SD of {name} over {t.group}: {sd:.4f}"
            for t in model.random_effects
            for name, sd in t.sd.items()
        ),
        *model.messages,
    )


COMMANDS = [fit]
