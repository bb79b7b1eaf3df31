"""From responses to tidy tables, an R script and a BIDS dataset."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit

from deadpan.analysis.perception.foreign.files import Source
from deadpan.analysis.perception.foreign.own import EXPORTED_MAPPING
from deadpan.analysis.perception.responses import Responses
from deadpan.core.errors import DeadpanError
from deadpan.core.files import StrPath
from deadpan.core.tables import table_text
from deadpan.report.account import account
from deadpan.report.export.bids import bids_files
from deadpan.report.export.dictionary import data_dictionary, tidy_tables
from deadpan.report.export.rscript import r_files
from deadpan.report.outputs import replace_files
from deadpan.workflows.analyze import analyse_responses, output_folder
from deadpan.workflows.responses import load_responses

_CONTENTS = {
    "trials": "trials.csv",
    "listeners": "listeners.csv",
    "dictionary": "dictionary.csv",
    "r_script": "analysis.R",
    "bids": "bids",
}


@dataclass(frozen=True)
class Export:
    paths: dict[str, Path]
    notes: list[str]


def _mapping(responses: Responses) -> str:
    """What trials.csv does not say of how it was analysed."""
    mapping = {"title": responses.title, "seed": responses.seed, "conditions": responses.conditions}
    if responses.mapping and responses.mapping.paradigm == responses.paradigm:
        mapping |= {"task": responses.paradigm, "answers": {name: [] for name in responses.answers}}
    return tomlkit.dumps(mapping | {"analysis": responses.spec.model_dump(include={"contrasts", "margin"})})


def export(*sources: Source, output: StrPath | None = None, **options: Any) -> Export:
    """Replace the last export in `output`, which is export/ in the study, or in the working folder.

    The rest is as for `load_responses`.
    """
    options["bootstrap"] = 0
    responses = load_responses(*sources, **options)
    folder, notes = output_folder(responses, output, "export"), [responses.banner, *account(responses)]
    try:
        parts = analyse_responses(responses)
    except DeadpanError as error:
        # Data that are too few to fit can still be exported.
        parts, notes = [], [*notes, f"There is no R script, as no model could be fitted. {error}"]
    tables = tidy_tables(responses)
    method = [sentence for part in parts for sentence in part.method]
    files = {f"{name}.csv": table_text(table) for name, table in tables.items()}
    files["dictionary.csv"] = table_text(data_dictionary(tables, responses))
    files[EXPORTED_MAPPING] = _mapping(responses)
    if models := {name: model for part in parts for name, model in part.models.items()}:
        files |= r_files(models, responses.banner)
    files |= {f"bids/{name}": text for name, text in bids_files(responses, tables, method).items()}
    replace_files(folder, "export", files, spare_others=bool(output or not responses.study))
    paths = {key: folder / name for key, name in _CONTENTS.items() if name == "bids" or name in files}
    return Export(paths, list(filter(None, notes)))
