"""The entries of a policy's pattern and exclude lists that match nothing."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from crawlpolicy.policy.schema import Policy
from crawlpolicy.scope.filters import Exclude, RegexPatterns, UrlPatterns, shown_pattern
from crawlpolicy.scope.patterns import PatternList, RegexList, UrlPatternList


def unused_entries(policy: Policy, known: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield the reason and the `file:line` of each entry that no known URL matches."""
    urls = sorted(known)
    for entry in policy.filters:
        params = entry.params
        if isinstance(params, Exclude.Params):
            for index, text in enumerate(params.urls):
                if not _excludes_any(text, urls):
                    yield f'exclude: no known URL matches "{text}"', params.where("urls", index)
        elif isinstance(params, RegexPatterns.Params | UrlPatterns.Params):
            compile_list = RegexList if isinstance(params, RegexPatterns.Params) else UrlPatternList
            for key in ("allow", "deny", "frontier"):
                patterns = getattr(params, key)
                for index in _unmatched(patterns, compile_list, urls):
                    shown = shown_pattern(patterns[index])
                    reason = f"{entry.kind}: no known URL matches {key} {shown}"
                    yield reason, params.where(key, index)


def _excludes_any(text: str, urls: Sequence[str]) -> bool:
    start = text[:-1] if text.endswith("*") else text.partition("#")[0]
    at = bisect_left(urls, start)
    return at < len(urls) and (urls[at].startswith(start) if text[-1] == "*" else urls[at] == start)


def _unmatched(
    patterns: Sequence[Any], compile_list: Callable[[Any], PatternList], urls: Sequence[str]
) -> list[int]:
    """A list names only its first match, so ask again without those, until none is named."""
    left = list(range(len(patterns)))
    while left:
        first_match = compile_list([patterns[index] for index in left]).first_match
        matches = {url: at for url in urls if (at := first_match(url)) is not None}
        if not matches:
            break
        urls, matched = list(matches), set(matches.values())
        left = [index for at, index in enumerate(left) if at not in matched]
    return left
