"""The store's format: made when new, migrated when older, refused when newer."""

from importlib.resources import as_file, files
from pathlib import Path
from shutil import copyfile
from tempfile import TemporaryDirectory

from sqlalchemy import Column, Connection, MetaData, String, Table, inspect, select

from crawlpolicy.errors import StoreError
from crawlpolicy.store.search_tables import create_search_tables
from crawlpolicy.store.tables import metadata

REVISIONS = ("0001", "0002")

_version = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


def is_current(connection: Connection, store_name: str) -> bool:
    return _revision(connection, store_name) == REVISIONS[-1]


def bring_up_to_date(connection: Connection, store_name: str) -> None:
    revision = _revision(connection, store_name)
    if revision is None:
        # Importing Alembic takes longer than a small crawl. A test holds both ways to one result.
        metadata.create_all(connection, checkfirst=False)
        create_search_tables(connection)
        _version.create(connection)
        connection.execute(_version.insert().values(version_num=REVISIONS[-1]))
    elif revision != REVISIONS[-1]:
        from crawlpolicy.store.site.chunks import add_missing_chunks

        migrate(connection)
        add_missing_chunks(connection)


def migrate(connection: Connection, revision: str = "head") -> None:
    from alembic import command
    from alembic.config import Config

    with TemporaryDirectory() as folder:
        _unpack_migrations(Path(folder))
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", folder.replace("%", "%%"))
        command.upgrade(config, revision)


def _revision(connection: Connection, store_name: str) -> str | None:
    if not inspect(connection).has_table(_version.name):
        return None
    revision: str | None = connection.scalar(select(_version))
    if revision not in REVISIONS:
        raise StoreError(
            f"the store {store_name} has format {revision}, from a newer crawlpolicy; "
            "upgrade crawlpolicy, or set CRAWLPOLICY_DB to another store"
        )
    return revision


def _unpack_migrations(folder: Path) -> None:
    """Alembic reads files, and under Scrapyd ours are in a zipped egg."""
    package = files("crawlpolicy.store.migrations")
    for source, target in ((package, folder), (package / "versions", folder / "versions")):
        target.mkdir(exist_ok=True)
        for script in source.iterdir():
            if script.name.endswith(".py"):
                with as_file(script) as path:
                    copyfile(path, target / script.name)
