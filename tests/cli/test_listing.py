"""Text from sites stays text in a listing."""

from dataclasses import dataclass

import pytest

from crawlpolicy.cli.listing import MEASURED_ROWS, OutputFormat, print_listing


@dataclass
class Row:
    text: str


@pytest.mark.parametrize("form", OutputFormat)
def test_no_control_character_reaches_the_terminal(capsys, form):
    print_listing([Row("a\x1b[2J\x9bb")], Row, "text", form)

    assert capsys.readouterr().out.replace("\n", "").isprintable()


def test_a_formula_is_no_formula_in_csv(capsys):
    print_listing([Row("=1+1"), Row("1+1")], Row, "text", OutputFormat.CSV)

    assert capsys.readouterr().out.splitlines() == ["text", "'=1+1", "1+1"]


@dataclass
class Entry:
    url: str
    cache: str | None = None
    rule: str | None = None


def test_a_long_table_shows_a_column_from_where_it_is_first_filled(capsys):
    entries = [*[Entry("/a")] * (2 * MEASURED_ROWS), Entry("/b", rule="p.yaml:3")]

    print_listing(entries, Entry, "url cache rule", OutputFormat.TABLE)

    plain = ["/a"] * (2 * MEASURED_ROWS)
    assert capsys.readouterr().out.splitlines() == ["URL", *plain, "", "URL  RULE", "/b   p.yaml:3"]
