import pytest

from tests.support.studies import add_take, cli, edit


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"titel": "x"}, "unknown key 'titel'. Did you mean 'title'?"),
        ({"task": {"gap": 1}}, "task: unknown key 'gap'. Did you mean 'gap_s'?"),
        ({"task": {"gap_s": -1}}, "task.gap_s"),
        ({"task": {"keys": {"same": "m"}}}, "its own key"),
        ({"conditions": {"a": ["deadpan-timming"]}}, "Did you mean 'deadpan-timing'?"),
        ({"conditions": {"a": [{"deadpan-timing": True, "pedal": "some"}]}}, "'common', 'none' or 'own'"),
        ({"excerpts": {"rise": {"bars": "1-9"}}}, "bars run from 1 to 2"),
        ({"performers": ["ann"]}, "two performers"),
        ({"gap_s": 1}, "It belongs in the table [task]."),
        ({"instrument": "builtin"}, "instrument: should be a table"),
        ({"conditions": {"a": "deadpan-timing"}}, "conditions.a: should be a list"),
        ({"conditions": {"": []}}, "at least 1 character"),
        ({"format": 99}, "Upgrade deadpan"),
        ({"format": "1"}, "a bare whole number"),
    ],
)
@pytest.mark.parametrize("command", ["check", "build"])
def test_a_mistake_names_the_file_the_place_and_the_remedy(study, command, change, message):
    edit(study, **change)
    result = cli(command, study)
    assert result.exit_code == 2
    assert message in result.stderr and "study.toml" in result.stderr


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("title = “Who?”", "straight quotes"),
        ("seed =\u00a01", "non-breaking space"),
        ('score = "scores\\a.mxl"', "with / in place of"),
        ("bpm = 66,5", "decimal point"),
        ("training = True", "lower case"),
        ("bars = 1-8", "in quotes"),
        ("format = 1", "once"),
        ("[excerpts.étude]", "name with accents"),
        ('title = "Who?', "quotes and brackets"),
    ],
)
@pytest.mark.parametrize("end", ["", "\r\n"])
def test_a_line_that_is_not_toml_is_shown_with_its_remedy(tmp_path, line, remedy, end):
    (tmp_path / "study.toml").write_bytes(f"format = 1\n{line}{end}".encode())
    result = cli("check", tmp_path)
    assert result.exit_code == 2
    assert line in result.stderr and remedy in result.stderr


def test_the_study_file_stands_for_its_folder_and_check_counts_the_takes(study):
    add_take(study, "bob", "rise", 3)
    result = cli("check", study / "study.toml")
    assert result.exit_code == 0
    assert "rise: ann 2, bob 3" in result.stdout
    assert "no real sessions yet" in cli("analyze", study / "study.toml").stderr


def test_a_manifest_saved_by_a_spreadsheet_is_called_damaged(study):
    manifest = study / "build/manifest.csv"
    manifest.write_text(manifest.read_text().replace(",", ";"))
    assert "manifest.csv is damaged" in cli("simulate", study).stderr


@pytest.mark.parametrize(
    ("analysis", "message"),
    [
        ({"reference": "unalterd"}, "Did you mean 'unaltered'?"),
        ({"contrasts": {"a": {"unaltered": -1, "deadpan-timming": 1}}}, "Did you mean 'deadpan-timing'?"),
        ({"contrasts": {"a": {"unaltered": 1, "deadpan-timing": 1}}}, "sum to zero"),
    ],
)
def test_the_planned_analysis_is_checked_before_there_is_data(study, analysis, message):
    edit(study, analysis=analysis)
    result = cli("check", study)
    assert result.exit_code == 2 and message in result.stderr


def test_windows_paths_and_decomposed_accents_find_their_files(study):
    (study / "takes/bob").rename(study / "takes/zo\u00eb")
    rise = {"score": "scores\\rise.musicxml", "takes": "takes\\{performer}\\rise_{take}.mid"}
    edit(study, performers=["ann", "zoe\u0308"], excerpts={"rise": rise})
    assert "rise: ann 2, zo\u00eb 2" in cli("check", study).stdout


def test_a_blank_study_leaves_the_material_alone_and_says_what_it_lacks(study):
    (study / "study.toml").unlink()
    files = set(study.rglob("*"))
    assert cli("init", study, "--synth", "builtin").exit_code == 0
    assert set(study.rglob("*")) - files == {study / "study.toml"}
    assert "no take fits takes/{performer}/theme_{take}.mid" in cli("check", study).stderr
    (study / "study.toml").write_text((study / "study.toml").read_text().replace("theme", "rise"))
    assert "rise: ann 2, bob 2" in cli("check", study).stdout
