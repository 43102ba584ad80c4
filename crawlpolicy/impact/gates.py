"""One process's gates, each made when it is first needed."""

from crawlpolicy.impact.host import Host
from crawlpolicy.impact.permits import Permit
from crawlpolicy.impact.rules import ImpactRules, Limit
from crawlpolicy.impact.slots import Gate
from crawlpolicy.policy.sections.breaker import BreakerRules
from crawlpolicy.urls import host_of


class Gates:
    def __init__(self, rules: ImpactRules, breaker: BreakerRules) -> None:
        self.hosts: dict[str, Host] = {}
        self.are_leased = False
        """Whether a new gate stays shut until a lease makes it ours."""
        self.headroom = 1.0
        self._rules = rules
        self._breaker = breaker
        self._others: dict[str, Gate] = {}

    def host(self, name: str) -> Host:
        if name not in self.hosts:
            host = self.hosts[name] = Host(name, self._rules.for_host(name), self._breaker)
            host.headroom, host.is_ours = self.headroom, not self.are_leased
        return self.hosts[name]

    def permit_for(self, url: str) -> Permit:
        """Return a permit that is not held yet. Its gates go from the widest to the narrowest."""
        host = self.host(host_of(url))
        gates: tuple[Gate, ...] = (host,)
        if host.limit.shared:
            gates = (self._gate(self._rules.written_for(host.name), host), host)
        if block := self._rules.for_block(url):
            gates += (self._gate(block, host),)
        return Permit(url, host, gates)

    def _gate(self, limit: Limit, host: Host) -> Gate:
        name = limit.shared_name or f"{host.name} {limit.site}"
        if name not in self._others:
            self._others[name] = Gate(name, limit)
            self._others[name].is_ours = not self.are_leased
        return self._others[name]
