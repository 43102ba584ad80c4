"""The rules that say how hard a host may be pushed."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from crawlpolicy.policy.addresses import clean_block
from crawlpolicy.policy.base import Section
from crawlpolicy.policy.fields import Duration, Limit


class ImpactRule(Section):
    """The limits for each host that matches. A host without a rule gets a concurrency of 3.

    The most specific rule wins: an exact name, then the most literal characters, then the first
    written. A `Crawl-delay` in robots.txt applies where it is stricter.
    """

    site: Annotated[str, AfterValidator(clean_block)] = Field(
        description="A host name, with `*` for any run of characters and `?` for one. "
        "`*.example.com` covers `example.com` too. With a path, as in `example.com/search/*`, "
        "the rule limits that block of URLs further, inside the host's limit."
    )
    concurrency: Limit | None = Field(
        default=None, description="Requests in flight to one host at once."
    )
    delay: Duration | None = Field(
        default=None,
        description="The wait after a response ends, before the next request replaces it. "
        "Without `concurrency`, it means one request at a time.",
    )
    shared: bool = Field(
        default=False, description="Whether all matching hosts share one limit, as on one server."
    )

    @property
    def host(self) -> str:
        return self.site.partition("/")[0]

    @property
    def path(self) -> str:
        return self.site.removeprefix(self.host)

    @model_validator(mode="after")
    def _sets_a_limit(self) -> Self:
        if self.concurrency is None and self.delay is None:
            raise ValueError('this rule sets no limit; give it a "concurrency", a "delay" or both')
        return self
