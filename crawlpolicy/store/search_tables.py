"""The tables of the search index. They differ by database, so `tables.py` cannot describe them."""

from sqlalchemy import Connection

_STATEMENTS = {
    "sqlite": (
        "CREATE TABLE search_entries (id INTEGER PRIMARY KEY, policy_id BIGINT NOT NULL,"
        " url_id BIGINT NOT NULL, chunk_id TEXT NOT NULL)",
        "CREATE VIRTUAL TABLE search_text USING fts5(title, headings, body,"
        " tokenize = \"porter unicode61 categories 'L* M* N*'\")",
    ),
    "postgresql": (
        # Deleting the tables leaves these two behind.
        "DROP TEXT SEARCH DICTIONARY IF EXISTS crawlpolicy CASCADE",
        "CREATE TEXT SEARCH DICTIONARY crawlpolicy (TEMPLATE = snowball, language = english)",
        "CREATE TEXT SEARCH CONFIGURATION crawlpolicy (COPY = english)",
        "ALTER TEXT SEARCH CONFIGURATION crawlpolicy"
        " ALTER MAPPING REPLACE english_stem WITH crawlpolicy",
        "CREATE TABLE search_entries (policy_id BIGINT NOT NULL, url_id BIGINT NOT NULL,"
        " chunk_id TEXT NOT NULL, words TSVECTOR NOT NULL)",
        "CREATE INDEX search_by_word ON search_entries USING gin (words)",
    ),
}


def create_search_tables(connection: Connection) -> None:
    """This is part of format 0002, whose migration calls it: a later format must not change it."""
    for statement in _STATEMENTS[connection.dialect.name]:
        connection.exec_driver_sql(statement)
    connection.exec_driver_sql(
        "CREATE INDEX search_by_document ON search_entries (policy_id, url_id)"
    )
