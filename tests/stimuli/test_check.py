"""What `check` and `transform` say before any sound is made."""

import pytest

import deadpan
from deadpan.stimuli.instruments.base import Instrument
from tests.support.studies import STYLES, add_take, cli, edit, sit

LEVELLED = {"unaltered": [], "level": ["deadpan-timing", "equal-loudness"]}


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"conditions": {"x": [{"borrow": "loudness", "performer": "bobb"}]}}, "'bobb'. Did you mean 'bob'?"),
        ({"conditions": {"x": [{"morph": 0.5, "performer": "eve"}, "equal-loudness"]}}, "no take by 'eve'"),
        ({"conditions": {"x": [{"transpose": 60}]}}, "leaves the piano's keys"),
        ({"conditions": {"x": [{"tempo": 0.1}] * 4}}, "over the limit of 3,600"),
        ({"conditions": {"x": [{"generated-timing": "study.toml"}]}}, "study.toml, line 1"),
        ({"texts": {"answers": {"sane": "Gleich"}}}, "no answer 'sane'"),
        ({"texts": {"sounds": ["A"]}}, "each of the 2 sounds"),
        ({"analysis": {"cues": {"weigh": ["tempo-curv"]}}}, "Did you mean 'tempo-curve'?"),
        ({"analysis": {"cues": {"functions": "mine.py"}}}, "mine.py is missing"),
    ],
)
def test_check_finds_what_needs_no_sound(study, monkeypatch, sections, message):
    monkeypatch.delattr(Instrument, "render")
    edit(study, **sections)
    (problem,) = deadpan.check(study)
    assert message in problem


def test_check_names_an_unusable_take(study):
    (study / "takes/ann/rise_3.mid").write_bytes((study / "takes/ann/fall_1.mid").read_bytes())
    (study / "takes/bob/fall_3.mid").write_bytes(b"")
    other_piece, empty = deadpan.check(study)
    assert "rise_3.mid" in other_piece and "fall_3.mid cannot be read as MIDI" in empty


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_manifest_saved_from_a_spreadsheet_is_named(study, encoding):
    path = study / "build/manifest.csv"
    path.write_text(path.read_text().replace(",", ";"), encoding=encoding)
    assert (
        "manifest.csv is damaged, perhaps by being edited or saved from a spreadsheet"
        in deadpan.check(study)[0]
    )


def test_a_manifest_whose_cells_a_spreadsheet_respelt_is_not_used_and_can_be_remade(study):
    heard, path = sit(study).journal.header.build, study / "build/manifest.csv"
    written = path.read_text()
    # An id that looks like a number is rounded, and the build would then pass for one that nobody has heard.
    path.write_text(written.replace("False", "FALSE").replace(heard, "1.23457E+15"))
    for use in (deadpan.build, sit):
        with pytest.raises(deadpan.DeadpanError, match="row 2 is not as it was written"):
            use(study)
    path.unlink()
    deadpan.build(study, new=True)
    assert path.read_text() == written


@pytest.mark.parametrize(
    ("old", "new"),
    [(",ann,", ",bob,"), (",unaltered,", ",deadpan-timing,"), ("performer,take", "take,performer")],
)
def test_a_manifest_with_an_edited_name_is_not_played(study, old, new):
    path = study / "build/manifest.csv"
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(deadpan.DeadpanError, match=r"row \d+ is not as it was written"):
        sit(study)


def test_a_respelt_manifest_without_the_check_column_is_not_played(study):
    path = study / "build/manifest.csv"
    lines = [line.rpartition(",")[0] for line in path.read_text().splitlines()]
    path.write_text("\n".join(lines).replace("False", "FALSE"))
    with pytest.raises(deadpan.DeadpanError, match="its column 'training' has FALSE"):
        sit(study)


def test_a_manifest_that_has_lost_a_row_is_not_played(study):
    path = study / "build/manifest.csv"
    path.write_text("".join(path.read_text().splitlines(True)[:-1]))
    with pytest.raises(deadpan.DeadpanError, match="rows are missing"):
        sit(study)


def test_check_knows_what_a_heard_build_allows(study, monkeypatch):
    edit(study, conditions=LEVELLED)
    deadpan.build(study)
    sit(study)
    monkeypatch.delattr(Instrument, "render")
    add_take(study, "ann", "rise", 3)
    assert deadpan.check(study) == []
    edit(study, conditions=LEVELLED | {"unaltered": [{"tempo": 1.1}]})
    assert "listeners have heard this build" in deadpan.check(study)[0]


@pytest.mark.parametrize(
    ("condition", "unused"),
    [
        ("unaltered", ["bpm", "velocity"]),
        ("{ tempo = 1.2 }", ["bpm", "velocity"]),
        ("deadpan-timing", ["velocity"]),
        ("deadpan-loudness", ["bpm"]),
        ("{ scale = 'expression', amount = 0.9 }", []),
    ],
)
def test_transform_warns_of_a_setting_that_has_no_effect(study, condition, unused):
    files = study / "takes/ann/rise_1.mid", "--score", study / "scores/rise.musicxml", "-o", study / "o.mid"
    result = cli("transform", *files, "--condition", condition, "--bpm", 90, "--velocity", 64)
    assert result.exit_code == 0
    assert [name for name in ("bpm", "velocity") if f"does not use the {name}" in result.stderr] == unused


@pytest.mark.parametrize(
    ("condition", "status", "said"),
    [
        ("average", 2, "average needs other takes"),
        *(
            (name, 0, "leaves the take as it was")
            for name in ("equal-duration", "equal-loudness", "centre-velocity")
        ),
    ],
)
def test_a_lone_take_is_not_left_as_it_was_without_a_word(study, condition, status, said):
    files = study / "takes/ann/rise_1.mid", "--score", study / "scores/rise.musicxml", "-o", study / "o.mid"
    result = cli("transform", *files, "--condition", condition)
    assert result.exit_code == status and said in result.stderr
    other = add_take(study, "eve", "rise", 1, STYLES["bob"])
    result = cli("transform", *files, "--condition", condition, "--other", other)
    assert (result.exit_code, result.stderr) == (0, "")
