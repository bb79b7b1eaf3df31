import pytest

from tests.support.studies import cli


@pytest.mark.parametrize("command", [["align"], ["transform", "--condition", "unaltered"]])
@pytest.mark.parametrize("target", ["takes/ann/rise_1.mid", "takes/../scores/rise.musicxml"])
def test_an_input_is_never_written_over(study, command, target):
    before = (study / target).read_bytes()
    take, score = study / "takes/ann/rise_1.mid", study / "scores/rise.musicxml"
    result = cli(*command, take, "--score", score, "-o", study / target)
    assert result.exit_code == 2 and "would be written over" in result.stderr
    assert (study / target).read_bytes() == before


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("takes", "takes: Is a directory. Name a file."),
        ("study.toml/a.mid", "study.toml: File exists. Name a folder"),
        ("a.wav", "a.wav would hold MIDI"),
    ],
)
def test_an_output_that_cannot_be_written_is_named(study, target, message):
    take, score = study / "takes/ann/rise_1.mid", study / "scores/rise.musicxml"
    result = cli("transform", take, "--score", score, "--condition", "unaltered", "-o", study / target)
    assert result.exit_code == 2 and message in result.stderr


def test_a_report_spares_a_users_table_of_the_same_name(study):
    own = study / "summary.csv"
    own.write_text("mine")
    takes = sorted(study.glob("takes/*/rise_1.mid"))
    result = cli("compare", *takes, "--score", study / "scores/rise.musicxml", "-o", study)
    assert result.exit_code == 2 and "summary.csv would be overwritten" in result.stderr
    assert own.read_text() == "mine"
