"""A row class and its table are matched by name."""

from dataclasses import dataclass

import pytest

from crawlpolicy.store.rows import RowMapper
from crawlpolicy.store.tables import notices


@dataclass
class Reversed:
    message: str
    topic: str


def test_fields_need_not_stand_in_the_order_of_the_columns(store):
    mapper, row = RowMapper(Reversed, notices), Reversed(message="m", topic="t")
    with store.write() as connection:
        mapper.save(connection, [row], run_id=7)

        assert connection.execute(notices.select()).all() == [(7, "t", "m")]
        assert mapper.read_all(connection.execute(mapper.select())) == [row]


def test_a_field_without_a_column_fails_at_once():
    @dataclass
    class Misspelt:
        tpoic: str

    with pytest.raises(KeyError, match="tpoic"):
        RowMapper(Misspelt, notices)
