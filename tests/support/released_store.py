"""A store that a release wrote, kept as text, and the site and the policies that it came from.

tests/promises/record_store.py makes a recording. Its first line has the format and the time. Each
other line has a table's rows, or what a command of the release printed.
"""

import json
import re
import time
from base64 import b64decode
from datetime import datetime, timedelta
from pathlib import Path

from sqlalchemy import JSON, LargeBinary, MetaData, create_engine, func, select

from crawlpolicy.store.migrations.upgrade import migrate
from tests.support import CHECKOUT, Reply, kind, page, robots, sitemap
from tests.support.library import article, with_etag

# Ids are hashes of URLs, so the origin can have no changing port. The Site serves it as a proxy.
ORIGIN = "http://shop.test"
SHOP_PATHS = ["/shop", "/shop/1", "/shop/2", "/shop/3"]
RECORDINGS = CHECKOUT / "tests/promises/stores"
PROJECT = "<project>"


def set_up(project, site):
    """Give the project its two policies, and the site its pages as the recording left them."""
    project.hosts["shop.test"] = site.host
    project.env["http_proxy"] = site.origin
    routes = {
        "/robots.txt": robots("User-agent: *", "Disallow: /private"),
        "/sitemap.xml": sitemap(f"{ORIGIN}/manual/terms.txt"),
        "/manual": with_etag(article("Contents", "/manual/price", "/manual/lost", "/private")),
        "/manual/price": with_etag(article("Ça coûte 91 €")),
        "/manual/terms.txt": Reply("No refunds.\n", content_type="text/plain"),
        "/shop": page(*SHOP_PATHS[1:], "/shop/banned", headers={"Server": "nginx"}),
        **{path: page(body="<article></article>") for path in SHOP_PATHS[1:]},
    }
    site.routes = {ORIGIN + path: route for path, route in routes.items()}
    project.policy(
        f"{ORIGIN}/manual",
        kind("sitemap", urls=[f"{ORIGIN}/sitemap.xml"]),
        file="manual.yaml",
        sync={"dir": "out"},
        ranker=kind("page_rank"),
        blocklist={"after": 2},
    )
    project.policy(
        f"{ORIGIN}/shop",
        impact=[{"site": "*", "concurrency": 1}],
        simulation={"cookies": {"currency": ["USD", "EUR", "GBP"]}},
        labels=[
            {"target": "host", "when": {"header": {"Server": "nginx"}}, "set": {"stack": "nginx"}},
            {"target": "url", "when": {"selector": "article"}, "set": {"type": "product"}},
        ],
    )


def restore(recording, project):
    """Put a recording into the project's store, in its old format and as if it were an hour old.

    Return each recorded command with what it printed.
    """
    header, _, body = recording.read_text().partition("\n")
    header = json.loads(header)
    body = _moved_in_time(body, header["at"], int(time.time()) - 3600 - header["at"])
    lines = [json.loads(line) for line in body.replace(PROJECT, str(project.folder)).splitlines()]
    address = project.store_address
    if address.startswith("postgresql:"):
        engine = create_engine(address.replace("postgresql:", "postgresql+psycopg:"))
    else:
        Path(address).parent.mkdir()
        engine = create_engine(f"sqlite:///{address}")
    with engine.begin() as connection:
        migrate(connection, header["revision"])
        metadata = MetaData()
        metadata.reflect(connection)
        for line in lines:
            if "table" in line:
                _insert(connection, metadata.tables[line["table"]], line["columns"], line["rows"])
    engine.dispose()
    return [(line["command"], line["printed"]) for line in lines if "command" in line]


def _moved_in_time(text, recorded_at, seconds):
    def number(match):
        is_time = abs(int(match[0]) - recorded_at) < 30 * 86400
        return str(int(match[0]) + seconds) if is_time else match[0]

    def date(match):
        return (datetime.fromisoformat(match[0]) + timedelta(seconds=seconds)).isoformat()

    text = re.sub(r"(?<=[ \[])\d{10}\b", number, text)
    return re.sub(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d", date, text)


def _insert(connection, table, columns, rows):
    assert columns == table.c.keys(), f"a released migration has changed the table {table.name}"

    def decoded(name, value):
        if isinstance(table.c[name].type, LargeBinary):
            return b64decode(value)
        return json.loads(value) if isinstance(table.c[name].type, JSON) else value

    for row in rows:
        values = {name: decoded(name, value) for name, value in zip(columns, row, strict=True)}
        connection.execute(table.insert(), values)
    if connection.dialect.name == "postgresql" and "id" in columns:
        sequence = func.pg_get_serial_sequence(table.name, "id")
        connection.execute(select(func.setval(sequence, func.max(table.c.id))))
