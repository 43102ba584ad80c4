"""What the store raises. Importing this costs no SQLAlchemy."""


class StoreError(Exception):
    """The store cannot be opened, read or written. The message says why."""


class StoreAway(StoreError):
    """The connection was lost, or others were in the way. The same work may succeed later."""
