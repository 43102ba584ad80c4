"""The parameters of each kind of mutator."""

from pydantic import Field

from crawlpolicy.policy.base import Many, Section, Text


class Sanitize(Section):
    """Removes the parts of a URL that make no different page."""

    strip_fragment: bool = Field(default=True, description="Whether to remove the `#fragment`.")
    strip_query: bool = Field(default=False, description="Whether to remove the whole query.")
    drop_params: Many[Text] = Field(
        default=(), description="Query parameters to remove, by name. `*` is any run of characters."
    )
    keep_params: Many[Text] = Field(
        default=(), description="The only query parameters to keep, named in the same way."
    )
    sort_query: bool = Field(default=False, description="Whether to sort the query's parameters.")
