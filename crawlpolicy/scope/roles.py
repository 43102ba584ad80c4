"""Where a member must not go: a mere GET can log it out, or change the site."""

from crawlpolicy.policy.sections.simulation import Role
from crawlpolicy.policy.source.variables import REDACTED
from crawlpolicy.scope.patterns import RegexList
from crawlpolicy.scope.unsafe import unsafe_reason


class RoleScope:
    def __init__(self, role: Role) -> None:
        self._allowed = RegexList(role.allow_unsafe) if role.allow_unsafe else None

    def refusal_of(self, url: str) -> str | None:
        if REDACTED in url:
            return "unsafe: the URL held a credential"
        if self._allowed and self._allowed.first_match(url) is not None:
            return None
        return unsafe_reason(url)
