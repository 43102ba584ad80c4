"""Reading the names of a run's variants."""

from crawlpolicy.store.database import Store
from crawlpolicy.store.map.variants import load_variants


def variant_names(store: Store, run_id: int) -> list[str]:
    with store.read() as connection:
        return [variant.name for variant in load_variants(connection, run_id)]
