"""`deadpan model dynamics`."""

from pathlib import Path
from typing import Any

import click

from deadpan.cli.common import FILE, PATH, emit, json_option
from deadpan.core.errors import DeadpanError

_MODELS = ("linear", "ffnn", "birnn", "best")


def _mapped(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in text for text in texts):
        raise click.BadParameter("write it as NAME=CLASS.")
    return dict(text.rpartition("=")[::2] for text in texts)


@click.command()
@click.argument("paths", metavar="[FOLDER...|FILE...]", nargs=-1, type=PATH)
@click.option("--score", type=FILE, help="The MusicXML score of which the FILEs are performances.")
@click.option("--data", type=PATH, help="A local copy of the corpus.")
@click.option("--corpus", type=click.Choice(["mazurkabl", "asap"]), help="With --data, mazurkabl by default.")
@click.option("--pieces", default="", help="Keep only these pieces of the corpus, with commas between.")
@click.option(
    "--instrument",
    "instruments",
    multiple=True,
    callback=_mapped,
    metavar="NAME=CLASS",
    help="A part's class.",
)
@click.option(
    "--per", type=click.Choice(["note", "beat"]), default="note", help="The events of your own pieces."
)
@click.option("--model", "models", multiple=True, type=click.Choice(_MODELS), help="Repeat for several.")
@click.option("--target", type=click.Choice(["loudness", "tempo"]), default="loudness")
@click.option("--explain", nargs=2, metavar="ONE OTHER", help="Say why these two performances differ.")
@click.option("--piece", help="The piece to explain, if they share several.")
@click.option(
    "--predict",
    type=FILE,
    metavar="SCORE",
    help="Write a predicted performance of this score to -o, as MIDI.",
)
@click.option("--bpm", type=float, help="The predicted performance's median tempo.")
@click.option("--seed", type=int, default=0)
@click.option("--scheduler", metavar="ADDRESS", help="Spread the folds over a Dask cluster.")
@click.option(
    "-o", "--output", type=PATH, help="The folder for the report and its tables, or the predicted take."
)
@json_option
def dynamics(
    models: tuple[str, ...],
    target: Any,
    explain: tuple[str, str] | None,
    piece: str | None,
    predict: Path | None,
    bpm: float | None,
    seed: int,
    scheduler: str | None,
    output: Path | None,
    as_json: bool,
    pieces: str,
    **source: Any,
) -> None:
    """Predict loudness or tempo from the score, and explain why two performances differ.

    Each FOLDER holds a MusicXML score with its recordings or MIDI takes. Several pieces are each predicted
    from the others, and one piece with two performances is explained.
    """
    from deadpan.analysis.production.dynamics.evaluation import accuracy
    from deadpan.core.parallel import cluster
    from deadpan.workflows import dynamics as workflow

    if (predict and (explain or piece or not output or target != "loudness")) or (
        bpm is not None and not predict
    ):
        raise DeadpanError(
            "--predict needs -o TAKE.mid. It goes with --bpm, but not --explain, --piece or --target."
        )
    with cluster(scheduler):
        loaded = workflow.load_repertoire(
            pieces=[n.strip() for n in pieces.split(",") if n.strip()], **source
        )
        explaining = explain or piece or len(loaded.pieces) == 1
        if (predict or explaining) and len(models) > 1:
            raise DeadpanError("An explanation or a prediction takes one --model.")
        chosen: dict[str, Any] = {"model": models[0]} if models else {}
        if predict and output:
            remarks = workflow.predict_take(loaded, predict, output, bpm=bpm, seed=seed, **chosen)
            emit(
                as_json,
                {"take": output, "remarks": remarks},
                *remarks,
                f"Wrote {output}, a simulated performance.",
            )
            return
        options: dict[str, Any] = {"target": target, "seed": seed, "output": output}
        if explaining:
            from deadpan.report.dynamics import sentence, summary

            found = workflow.explain_dynamics(loaded, explain or (), piece=piece, **chosen, **options)
            r2, r = (
                sum(pair) / 2
                for pair in zip(*map(accuracy, found.measured, found.fitted, strict=True), strict=True)
            )
            lines = [summary(found), *(sentence(found, events) for events in found.passages())]
            result = {
                "r2": r2,
                "r": r,
                "explained": found.explained(),
                "summary": lines[0],
                "passages": lines[1:],
                "causes": found.causes(),
            }
        else:
            scored = workflow.model_dynamics(loaded, models=models or _MODELS, **options)
            lines = [
                f"{row.model:<7} R² {row.r2:6.3f}   r {row.r:6.3f}" for row in scored.models.itertuples()
            ]
            result = {key: getattr(scored, key) for key in ("model", "r2", "r", "models")}
    wrote = f"Wrote {output / 'report.html'}." if output else ""
    emit(as_json, result | {"remarks": loaded.remarks}, *lines, *loaded.remarks, wrote)


COMMANDS = [dynamics]
