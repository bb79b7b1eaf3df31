"""Loading responses from a study's journals or from other software's tables, and applying the exclusions."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, TypeGuard, get_args

import pandas as pd

from deadpan.analysis.perception.exclusions import exclude
from deadpan.analysis.perception.foreign.files import Source, listeners_of, read_trials, with_exported
from deadpan.analysis.perception.foreign.own import EXPORTED_MAPPING, export_folder
from deadpan.analysis.perception.responses import Responses, counted
from deadpan.core.cells import natural
from deadpan.core.errors import DeadpanError, suggest
from deadpan.core.files import StrPath
from deadpan.study.analysis_spec import AnalysisSpec
from deadpan.study.data_folder import scan
from deadpan.study.folder import Kind, Study
from deadpan.study.mapping import overlaid, read_mapping
from deadpan.study.procedure import Forms
from deadpan.study.trials import listener_table, trial_table
from deadpan.workflows.sessions import chosen_sessions

MOST_CONDITIONS = 100


def _ready(
    trials: pd.DataFrame,
    listeners: pd.DataFrame,
    conditions: list[str],
    spec: AnalysisSpec,
    seed: int,
    notes: list[str],
    **source: Any,
) -> Responses:
    if spec.reference and spec.reference not in conditions:
        raise DeadpanError(
            f"analysis.reference: there is no condition '{spec.reference}'. {suggest(spec.reference, conditions)}"
        )
    marked = exclude(trials, listeners, spec.exclude, seed)
    responses = Responses(
        every_trial=marked.trials,
        every_listener=marked.listeners,
        conditions=sorted(conditions, key=lambda name: name != spec.reference),
        spec=spec,
        seed=seed,
        notes=notes + marked.notes,
        **source,
    )
    if responses.trials.empty:
        raise DeadpanError(
            f"No trials are left to analyse. Dropped: {counted(dict(responses.dropped.to_numpy()))}."
        )
    return responses


def _check_ids(spec: AnalysisSpec, known: Collection[str]) -> None:
    """A misspelt id would leave its listener in."""
    for name in spec.exclude.listeners:
        if name not in known:
            raise DeadpanError(f"analysis.exclude.listeners: there is no '{name}'. {suggest(name, known)}")


def _unused(paradigm: str, analysis: AnalysisSpec, trials: pd.DataFrame) -> list[str]:
    asked = {
        "analysis.bootstrap": analysis.bootstrap,
        "analysis.margin": analysis.margin != AnalysisSpec().margin,
        "task.confidence": trials["confidence"].notna().any(),
    }
    names = [name for name, given in asked.items() if given and paradigm != "same-different"]
    names += ["analysis.reference"] * bool(
        analysis.reference and analysis.reference not in set(trials["condition"])
    )
    return [f"The analysis of these {paradigm} sessions makes no use of {', '.join(names)}."] * bool(names)


def _check_named(study: Study, kinds: list[Kind]) -> list[str]:
    """A relabelled listener must not slip out from under an exclusion. Returns notes on ids that two have had."""
    if not (named := study.spec.analysis.exclude.listeners):
        return []
    folders = {kind: scan(study, kind) for kind in get_args(Kind)}
    present = {kind: [j.header.participant for j in data.journals] for kind, data in folders.items()}
    known = {kind: [*present[kind], *data.withdrawn.values()] for kind, data in folders.items()}
    notes = []
    for kind in kinds:
        for now, journal in zip(present[kind], folders[kind].journals, strict=True):
            for old in sorted(folders[kind].ids(journal) & named.keys()) if now not in named else ():
                if old not in known[kind]:
                    raise DeadpanError(
                        f"analysis.exclude.listeners: '{old}' was relabelled. Name '{now}' instead."
                    )
                notes.append(
                    f"{now} once had the id {old}, whose exclusion applies only to its present holder."
                )
    damaged = [name for name in named if any(name.casefold() in data.problems for data in folders.values())]
    _check_ids(study.spec.analysis, dict.fromkeys(chain(*known.values(), damaged)))
    return notes


def _from_study(study: Study, kinds: list[Kind], builds: Sequence[str], analysis: AnalysisSpec) -> Responses:
    journals, notes = chosen_sessions(study, kinds, builds)
    paradigm = journals[0].header.paradigm if journals else study.spec.task.paradigm
    trials, listeners = trial_table(journals), listener_table(journals)
    if trials.empty or trials["training"].all():
        raise DeadpanError(f"No {paradigm} session of {study.root} has got past its training yet.")
    notes += _check_named(study, kinds)
    # A pilot and a real session may have the same id.
    shared = listeners.loc[listeners["participant"].duplicated(), "participant"]
    for table in (trials, listeners):
        clash = table["participant"].isin(shared) & (table["kind"] != min(kinds, key=get_args(Kind).index))
        table["participant"] = table["participant"].mask(clash, table["participant"] + "-" + table["kind"])
    spec = study.spec
    notes += _unused(paradigm, analysis, trials)
    forms = Forms.of([journal.header for journal in journals])
    listeners = listeners.drop(columns=[f"{form}_score" for form in forms.rescored])
    notes += [f"The item {name} offered different answers in different sessions." for name in forms.changed]
    notes += [
        f"There is no {form}_score, as that form's scoring was changed between sessions. Work it out from the items."
        for form in forms.rescored
    ]
    about = {"title": spec.title, "paradigm": paradigm, "study": study, "questions": forms.questions}
    return _ready(trials, listeners, list(spec.conditions), analysis, spec.seed, notes, **about)


def _from_tables(
    sources: Sequence[Source], file: Path | None, options: dict[str, Any], pool: Sequence[Kind]
) -> Responses:
    # An export's contrasts and listeners need not fit a part of it, or other columns.
    reshaped = any(options.get(key) for key in ("keep", "drop", "columns"))
    export = None if file or sources[1:] else export_folder(sources[0])
    mapping = read_mapping(export / EXPORTED_MAPPING if export else file, options)
    if export and reshaped:
        mapping = mapping.model_copy(
            update={"analysis": mapping.analysis.model_copy(update={"contrasts": {}})}
        )
    read = read_trials([export / "trials.csv"] if export else sources, mapping)
    trials, listeners = read.trials, listeners_of(read.trials)
    if export and not reshaped and (export / "listeners.csv").exists():
        listeners = with_exported(listeners, export / "listeners.csv")
    if len(kinds := set(trials.get("kind", ()))) > 1 and len(kinds - set(pool)) > 1:
        raise DeadpanError(
            f"The tables hold {' and '.join(sorted(kinds))} sessions. Choose with --keep kind=NAME, or pool with --pool."
        )
    _check_ids(mapping.analysis, list(listeners["participant"]))
    conditions = sorted(trials["condition"].unique(), key=lambda name: (name != "unaltered", natural(name)))
    conditions = list(dict.fromkeys([*filter(conditions.__contains__, mapping.conditions), *conditions]))
    if len(conditions) > MOST_CONDITIONS:
        raise DeadpanError(
            f"The tables have {len(conditions)} conditions, and the most is {MOST_CONDITIONS}. Map another column to "
            "condition, or use 'deadpan fit' with the column as a predictor."
        )
    first = sources[0]
    title = mapping.title or (
        "Listening test"
        if isinstance(first, pd.DataFrame) or sources[1:]
        else f"Responses in {Path(first).resolve().name}"
    )
    about = {"title": title, "paradigm": read.paradigm, "mapping": mapping, "files": read.files}
    return _ready(
        trials,
        listeners,
        conditions,
        mapping.analysis,
        mapping.seed,
        read.notes,
        not_trials=read.dropped,
        **about,
    )


def is_study(source: Source) -> TypeGuard[StrPath]:
    if isinstance(source, pd.DataFrame):
        return False
    return Path(source).name == "study.toml" or Path(source, "study.toml").exists()


def load_responses(
    *sources: Source,
    simulated: bool = False,
    pilot: bool = False,
    pool: Sequence[Kind] = (),
    builds: Sequence[str] = (),
    reference: str | None = None,
    bootstrap: int | None = None,
    mapping: StrPath | None = None,
    exclude: Mapping[str, Any] | None = None,
    **keys: Any,
) -> Responses:
    """From one study folder, or from tables, folders of tables and data frames.

    A study gives its real sessions, or else the `simulated` or `pilot` ones, and any kinds named in `pool`.
    Tables are read by the `mapping` file. `exclude` and `keys` (such as `columns`, `answers`, `keep` and
    `drop`) are laid over it.
    """
    if not sources or (simulated and pilot):
        raise DeadpanError(
            "Name a study or tables, and at most one of --simulated and --pilot. --pool adds more."
        )
    changes = {"reference": reference, "bootstrap": bootstrap}
    studies = [source for source in sources if is_study(source)]
    if not studies:
        if simulated or pilot or builds:
            raise DeadpanError("--simulated, --pilot and --build need a folder that holds a study.toml.")
        options = keys | {"analysis": changes | {"exclude": exclude}}
        return _from_tables(sources, Path(mapping) if mapping else None, options, pool)
    if len(sources) > 1 or mapping or exclude or any(keys.values()):
        raise DeadpanError(
            f"{studies[0]} is a study: name it alone, without the options for tables. "
            "Its exclusions are declared in study.toml, under [analysis.exclude]."
        )
    study = Study.open(studies[0])
    main: Kind = "simulated" if simulated else "pilot" if pilot else "real"
    analysis = read_mapping(None, {"analysis": overlaid(study.spec.analysis.model_dump(), changes)}).analysis
    return _from_study(study, list(dict.fromkeys([main, *pool])), builds, analysis)
