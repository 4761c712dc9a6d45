from gaomix.study.display import escape_markdown


def test_names_stay_text_in_markdown():
    assert not set(escape_markdown("<b>a|b</b> *$x$* [y]\n_z_")) & set("<>|*$[]_\n")
