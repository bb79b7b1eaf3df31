"""The part of every report that says which responses it rests on, and which it leaves out."""

import tomlkit

from deadpan.analysis.perception.responses import Responses, counted
from deadpan.report.page import Block, Section, Table, Text


def subtitle(responses: Responses) -> str:
    trials = responses.trials
    counts = {
        "Listeners": trials["participant"].nunique(),
        "Excluded": len(responses.excluded),
        "Trials": len(trials),
        "Excerpts": trials["excerpt"].nunique() if "excerpt" in trials else 0,
        "Performers": len(
            {name for _, names in trials.filter(regex=r"^performer_\d$").items() for name in names.unique()}
        ),
    }
    return " · ".join(f"{name}: {count}" for name, count in counts.items() if count)


def account(responses: Responses) -> list[str]:
    """What was analysed, dropped and excluded, in a sentence each."""
    dropped, excluded = responses.dropped, responses.excluded
    sentences = [f"Analysed: {len(responses.trials)} trials of {len(responses.listeners)} listeners."]
    if len(dropped):
        sentences.append(f"Rows dropped: {counted(dict(dropped.to_numpy()))}.")
    if len(excluded):
        sentences.append(f"Listeners excluded: {counted(excluded['reason'].value_counts().to_dict())}.")
    return sentences + responses.notes


def mapping_text(responses: Responses) -> str:
    """The mapping as a file that --mapping reads."""
    assert responses.mapping
    return tomlkit.dumps(responses.mapping.model_dump(exclude_defaults=True))


def _origin(responses: Responses) -> list[Block]:
    trials, study = responses.trials, responses.study
    if not study:
        how = mapping_text(responses)
        read = f"Tables read: {len(responses.files) or 'a data frame'}. To read others alike, give --mapping the file mapping.toml."
        return [Text(read), *[Text(how, "code")] * bool(how)]
    states = counted(responses.every_listener["state"].value_counts().to_dict())
    return [
        Text(
            f"Sessions: {states}. Analysed trials that were interrupted and played again: "
            f"{trials['interrupted'].sum()}. Build: {', '.join(trials['build'].unique())}."
        ),
        *[Text(str(study.spec.credit), "note")] * bool(study.spec.credit),
    ]


def data_section(responses: Responses) -> Section:
    trials, dropped, excluded = responses.trials, responses.dropped, responses.excluded
    rules = responses.spec.exclude.model_dump(exclude_defaults=True, exclude={"listeners"})
    declared = "; ".join(tomlkit.dumps(rules).splitlines()) or "none"
    shown = [
        "participant",
        "trial",
        "excerpt",
        "condition",
        "correct_answer",
        "response",
        "confidence",
        "rt_s",
    ]
    blocks: list[Block] = [
        *_origin(responses),
        Text(f"Declared exclusion rules: {declared}.{' No listener was excluded.' * excluded.empty}"),
        *(Text(note, "note") for note in responses.notes),
        *[Table("excluded", "Listeners who were excluded", excluded)] * (not excluded.empty),
        *[Table("dropped", "Rows that were not analysed", dropped)] * (not dropped.empty),
        Table("sessions", "Listeners", responses.every_listener),
        Table(
            "trials",
            "Analysed trials",
            trials,
            {name: name.replace("_", " ") for name in shown if name in trials},
        ),
    ]
    return Section("The data", blocks)
