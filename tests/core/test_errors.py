from deadpan import DeadpanError


def test_a_notebook_is_given_the_message_alone():
    assert DeadpanError("a.csv is empty.")._render_traceback_() == ["DeadpanError: a.csv is empty."]
