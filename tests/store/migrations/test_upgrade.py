"""A store is made, migrated or refused."""

import re
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import create_engine

from crawlpolicy.errors import StoreAway, StoreError
from crawlpolicy.store.database import Store
from crawlpolicy.store.migrations import upgrade as formats


def layout(path):
    with closing(sqlite3.connect(path)) as database:
        rows = database.execute("SELECT name, sql FROM sqlite_master").fetchall()
        version = database.execute("SELECT * FROM alembic_version").fetchall()
    # A column that is added later stands at the end of its table's statement.
    return version, {
        name: sorted(part.strip() for part in re.split(r"[,()]", sql or "") if part.strip())
        if (sql or "").startswith("CREATE TABLE")
        else sql
        for name, sql in rows
        if "alembic" not in name
    }


def test_the_migrations_and_the_tables_give_one_format(tmp_path):
    Store(str(tmp_path / "new.db")).close()
    engine = create_engine(f"sqlite:///{tmp_path}/migrated.db")
    with engine.begin() as connection:
        formats.migrate(connection)
    engine.dispose()

    assert layout(tmp_path / "migrated.db") == layout(tmp_path / "new.db")


def test_the_migrations_and_the_tables_give_one_format_on_postgresql(postgres):
    def described():
        return [
            sorted(postgres.execute(query), key=str)
            for query in (
                "SELECT table_name, column_name, data_type, is_nullable, column_default,"
                " collation_name FROM information_schema.columns WHERE table_schema = 'public'",
                "SELECT indexdef FROM pg_indexes"
                " WHERE schemaname = 'public' AND tablename != 'alembic_version'",
                "SELECT * FROM alembic_version",
            )
        ]

    Store(postgres.url).close()
    made = described()
    postgres.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    engine = create_engine(postgres.url.replace("postgresql:", "postgresql+psycopg:"))
    with engine.begin() as connection:
        formats.migrate(connection)
    engine.dispose()

    assert all(made)
    assert described() == made


def test_a_wrong_password_is_a_lasting_fault_and_is_not_shown(postgres):
    with pytest.raises(StoreError, match="authentication failed") as raised:
        Store(postgres.url.replace("@", "hunter2@"))
    assert not isinstance(raised.value, StoreAway)
    assert "hunter2" not in str(raised.value)


def test_a_store_from_a_newer_release_is_refused_untouched(tmp_path):
    path = tmp_path / "store.db"
    Store(str(path)).close()
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    before = path.read_bytes()

    with pytest.raises(StoreError, match="9999, from a newer crawlpolicy"):
        Store(str(path))
    assert path.read_bytes() == before


def test_a_file_that_is_no_database_is_named_and_untouched(tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("my notes\n" * 100)

    with pytest.raises(StoreError, match=r"notes\.txt.*not a database"):
        Store(str(path))
    assert path.read_text() == "my notes\n" * 100


@pytest.mark.parametrize(
    "address", ["mysql://me:hunter2@localhost/db", "sqlite://", "://", "host=db password=hunter2"]
)
def test_an_address_that_cannot_serve_names_the_setting_and_no_password(address):
    with pytest.raises(StoreError, match="CRAWLPOLICY_DB") as raised:
        Store(address)
    assert "hunter2" not in str(raised.value)
