"""The variants that a policy's simulation makes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

from crawlpolicy.policy.schema import Policy
from crawlpolicy.policy.secrets import redact
from crawlpolicy.policy.sections.simulation import GUEST, Role


@dataclass(frozen=True, slots=True)
class Variant:
    """One way to request every page: a role, cookies, headers, a device and a node."""

    name: str = GUEST
    role: Role | None = None
    cookies: Mapping[str, str | None] = field(default_factory=dict)
    headers: Mapping[str, str | None] = field(default_factory=dict)
    device: str | None = None
    node: str | None = None
    """One address of a `server_ip` list."""


def variants_of(policy: Policy) -> list[Variant]:
    """Return a policy's variants in the order in which they run: guests first."""
    simulation = policy.simulation
    roles = (None, *simulation.roles) if simulation.guest else simulation.roles
    devices = dict.fromkeys(simulation.devices or (None,))
    server_ip = policy.fetch.server_ip
    nodes = dict.fromkeys(server_ip if isinstance(server_ip, tuple) else (None,))
    choices = (_choices(simulation.cookies), _choices(simulation.headers))
    variants, names = [], Counter[str]()
    for role, cookies, headers, device, node in product(roles, *choices, devices, nodes):
        words = [role.name if role else GUEST, *_words(cookies), *_words(headers), device or ""]
        words.append(f"node={node}" if node else "")
        name = redact(" ".join(filter(None, words)).strip(), policy.source.secrets)
        names[name] += 1
        suffix = f" #{names[name]}" if names[name] > 1 else ""
        variants.append(Variant(name + suffix, role, cookies, headers, device, node))
    return variants


def describe_cost(policy: Policy) -> Iterator[str]:
    """Say how many variants there are, and what they cost in requests."""
    variants = variants_of(policy)
    count, members = len(variants), sum(variant.role is not None for variant in variants)
    cost = (
        f"{count:,} variant{'s' * (count > 1)}: each URL costs {count:,} request{'s' * (count > 1)}"
    )
    if policy.cache:
        most = count * (2 if policy.cache.verify else 1) + members
        cost += f", and up to {most:,} with verification" if most > count else ""
    if logins := sum(bool(variant.role and variant.role.login) for variant in variants):
        cost += f"; {logins:,} login{'s' * (logins > 1)} of about 3 requests"
    yield cost
    if count > 1:
        yield from (f"  {variant.name}" for variant in variants)


def _choices(values: Mapping[str, Sequence[str | None]]) -> list[dict[str, str | None]]:
    combinations = product(*map(dict.fromkeys, values.values()))
    return [dict(zip(values, chosen, strict=True)) for chosen in combinations]


def _words(chosen: Mapping[str, str | None]) -> Iterator[str]:
    return (f"{name}={'(none)' if value is None else value}" for name, value in chosen.items())
