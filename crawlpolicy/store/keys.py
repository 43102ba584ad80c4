"""Ids that are computed from names, so that no writer has to ask the store for one."""

from hashlib import blake2b


def key_of(name: str) -> int:
    """Return the 64-bit id of a URL, origin, queue, variant or policy name.

    Two of ten million URLs share an id once in about 370,000 such crawls.
    """
    return int.from_bytes(blake2b(name.encode(), digest_size=8).digest(), signed=True)
