"""Reading what a list of broken links is made from: failed rows, redirects and stored links."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import Connection, and_, select

from crawlpolicy.store.keys import key_of
from crawlpolicy.store.rows import RowMapper
from crawlpolicy.store.site.pages import unpack_links
from crawlpolicy.store.states import Status
from crawlpolicy.store.tables import crawl_map, pages

_row = crawl_map.c


class Target(NamedTuple):
    """A row of the map that a link may lead to."""

    url_id: int
    variant_id: int
    found_on_id: int | None
    redirect_id: int | None
    http_status: int | None
    reason: str


_TARGET = RowMapper(Target, crawl_map)


def load_targets(connection: Connection, run_id: int, status: Status) -> list[Target]:
    query = _TARGET.select().where(_row.run_id == run_id, _row.status == status).order_by(_row.seq)
    return _TARGET.read_all(connection.execute(query))


def stored_links(
    connection: Connection, run_id: int, policy: str, variant_id: int
) -> Iterator[tuple[int, set[int]]]:
    """Yield each page that a run has read or passed over, with all that it links to or embeds."""
    its_row = and_(_row.url_id == pages.c.url_id, _row.variant_id == pages.c.variant_id)
    query = (
        select(pages.c.url_id, pages.c.links)
        .join(crawl_map, its_row)
        .where(pages.c.policy_id == key_of(policy), pages.c.variant_id == variant_id)
        .where(_row.run_id == run_id, _row.admitted)
        .where(_row.status.in_((Status.FETCHED, Status.SKIPPED, Status.BLOCKLISTED)))
    )
    for url_id, packed in connection.execute(query.execution_options(yield_per=1000)):
        yield url_id, set().union(*unpack_links(packed))
