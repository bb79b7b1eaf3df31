import pytest

from tests.support.studies import cli, edit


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
        ({"format": 99}, "Upgrade deadpan"),
    ],
)
@pytest.mark.parametrize("command", ["check", "build"])
def test_a_mistake_names_the_file_the_place_and_the_remedy(study, command, change, message):
    edit(study, **change)
    result = cli(command, study)
    assert result.exit_code == 2
    assert message in result.stderr and "study.toml" in result.stderr
