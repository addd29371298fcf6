from clustertrust.io.spreadsheets import as_text


def test_only_numbers_that_a_spreadsheet_would_change_get_an_apostrophe():
    assert [as_text(name) for name in ("0", "17", "00", "0.50")] == ["0", "17", "'00", "'0.50"]
