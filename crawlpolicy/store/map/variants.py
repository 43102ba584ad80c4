"""A run's variants, in the order in which they are crawled."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, select

from crawlpolicy.store.keys import key_of
from crawlpolicy.store.rows import RowMapper
from crawlpolicy.store.states import Stage
from crawlpolicy.store.tables import variants


@dataclass(frozen=True, slots=True)
class VariantRow:
    """One variant of a run, and the stage that its crawl has reached."""

    id: int
    name: str
    position: int
    stage: str


_VARIANT = RowMapper(VariantRow, variants)


def load_variants(connection: Connection, run_id: int) -> list[VariantRow]:
    query = _VARIANT.select().filter_by(run_id=run_id).order_by(variants.c.position)
    return _VARIANT.read_all(connection.execute(query))


def begin_variants(connection: Connection, run_id: int, names: Sequence[str]) -> None:
    """Make these the run's variants, each at its start."""
    connection.execute(variants.delete().filter_by(run_id=run_id))
    rows = (VariantRow(key_of(name), name, at, Stage.NEW) for at, name in enumerate(names))
    _VARIANT.save(connection, rows, run_id=run_id)


def set_stage(connection: Connection, run_id: int, variant_id: int, stage: Stage) -> None:
    connection.execute(
        variants.update().filter_by(run_id=run_id, id=variant_id).values(stage=stage)
    )


def stage_of(connection: Connection, run_id: int, variant_id: int) -> Stage:
    query = select(variants.c.stage).filter_by(run_id=run_id, id=variant_id)
    return Stage(connection.execute(query).scalar_one())
