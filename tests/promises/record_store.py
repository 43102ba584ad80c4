"""Records the store of a release, for test_released_store.py. The suite does not collect this file.

    RELEASE=path/of/its/checkout pytest -n0 tests/promises/record_store.py

A recording stands for the stores that users have, so it is never edited or made again.
"""

import json
import os
import sqlite3
import time
from base64 import b64encode
from contextlib import closing
from pathlib import Path
from threading import Event

from tests.support import page
from tests.support.library import article
from tests.support.released_store import ORIGIN, PROJECT, RECORDINGS, set_up

COMMANDS = [
    ["runs"],
    ["map", "manual"],
    ["map", "shop"],
    ["documents", "list", "manual"],
    ["labels", "list"],
    ["blocklist", "list", "manual"],
    ["blocklist", "list", "shop"],
    *([command, run] for command in ("show", "changes", "logs") for run in "123"),
]


def test_record(serve, project):
    site = serve()
    project.env["PYTHONPATH"] = (
        f"{Path(os.environ['RELEASE']).resolve()}:{project.env['PYTHONPATH']}"
    )
    set_up(project, site)
    _sync_twice(project, site)
    _pause_in_the_second_variant(project, site)
    assert [run["status"] for run in project.runs()] == ["paused", "completed", "completed"]

    printed = [{"command": words, "printed": project.listing(*words)} for words in COMMANDS]
    with closing(sqlite3.connect(project.store_address)) as database:
        [(revision,)] = database.execute("SELECT * FROM alembic_version")
        lines = [{"revision": revision, "at": int(time.time())}, *_tables(database), *printed]
    text = "".join(json.dumps(line, default=_base64) + "\n" for line in lines)
    with (RECORDINGS / f"{revision}.jsonl").open("x") as recording:
        recording.write(text.replace(str(project.folder), PROJECT))


def _sync_twice(project, site):
    final = site.routes
    site.routes = final | {
        f"{ORIGIN}/manual/price": article("Ça coûte 19 €", "/manual/old"),
        f"{ORIGIN}/manual/old": article("Soon gone"),
    }
    project.crawl(policy="manual.yaml")
    site.routes = final
    project.crawl(policy="manual.yaml")


def _pause_in_the_second_variant(project, site):
    project.cli("blocklist", "add", "shop.yaml", f"{ORIGIN}/shop/banned")
    project.cli("labels", "set", ORIGIN, "tier=gold")
    arrived, release = Event(), Event()

    def stall(hit):
        if hit.headers["Cookie"] != "currency=EUR":
            return page(body="<article></article>")
        arrived.set()
        return page(body="<article></article>", hold=release)

    site.routes[f"{ORIGIN}/shop/1"] = stall
    crawl = project.start_crawl().wait_until(arrived.is_set).interrupt()
    crawl.wait_until(lambda: "pausing" in crawl.output.lower())
    release.set()
    crawl.wait()


def _tables(database):
    names = database.execute("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name")
    for (name,) in names.fetchall():
        if not name.startswith(("alembic_", "sqlite_")):
            rows = database.execute(f"SELECT * FROM {name}")
            columns = [column[0] for column in rows.description]
            yield {"table": name, "columns": columns, "rows": rows.fetchall()}


def _base64(value):
    return b64encode(value).decode()
