"""Remedies for YAML that does not parse. They quote nothing: the line may hold a credential."""

import re
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from crawlpolicy.policy.errors import Problem

CURLY_QUOTES = "“”„‘’‚"
STRAIGHTEN = "curly quotes are not quotes in YAML; use straight ones: \" or '"
NO_BREAK_SPACE = "a no-break space is not a space in YAML; use plain spaces"
QUOTE_THE_STAR = 'a value that starts with * needs quotes, as in "*.example.com"'

_REMOVE_DIRECTIVE = "remove this directive"
_SINGLE_QUOTES = "a backslash is special between double quotes; use single quotes"
_BEYOND_THE_PARSER = re.compile(r"^%YAML(?! 1\.[12]\b)|\\U(?!000|0010)[0-9a-fA-F]{8}", re.MULTILINE)
_BY_LINE = (
    (r"^ *```", "remove the lines with ``` that were pasted along"),
    (r"^%", _REMOVE_DIRECTIVE),
    (r"^ *\t", "a tab cannot indent YAML; use spaces"),
    (r"(^ *|[:-])\xa0", NO_BREAK_SPACE),
    (f"[{CURLY_QUOTES}]", STRAIGHTEN),
    (r"(^|[:,\[-] *)\*(?!\w)", QUOTE_THE_STAR),
    (r"[\[{,:] *\$\{", 'a variable inside [ ] or { } needs quotes, as in "${NAME}"'),
    (r"\t", "a tab cannot separate values in YAML; use spaces"),
)
_CONTENT = re.compile(r" *[^ #]")
_BY_COMPLAINT = (
    ("escape", _SINGLE_QUOTES),
    ("quoted scalar", "a quote is not closed"),
    ("flow sequence", "a [ is not closed, or a value inside it needs quotes or a comma"),
    ("flow mapping", "a { is not closed, or a value inside it needs quotes or a comma"),
    ("mapping values", 'check the indentation, and quote a value that holds ": "'),
    ("simple key", "a key needs a colon and a space after it"),
    ("cannot start any token", "a value that starts with a symbol needs quotes"),
)


class NotYaml(Exception):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.problem = problem


def parse_events(text: str, label: str) -> Iterator[Any]:
    """Yield the parser's events, up to the first thing that it cannot read."""
    try:
        yield from YAML(typ="safe", pure=True).parse(text)
    except YAMLError as error:
        raise NotYaml(_problem(error, text, label)) from None
    except (AssertionError, OverflowError, ValueError):
        # It gives no place for an unknown version, or for an escape beyond Unicode.
        found = _BEYOND_THE_PARSER.search(text)
        number = text.count("\n", 0, found.start() if found else 0) + 1
        remedy = _REMOVE_DIRECTIVE if found and found[0] == "%YAML" else _SINGLE_QUOTES
        raise NotYaml(Problem(f"{label}:{number}", f"this is not valid YAML: {remedy}")) from None


def _problem(error: YAMLError, text: str, label: str) -> Problem:
    if isinstance(error, ReaderError):
        number = text.count("\n", 0, error.position) + 1
        return Problem(f"{label}:{number}", "there is a control character here; remove it")
    assert isinstance(error, MarkedYAMLError)
    lines = text.split("\n")
    index = min(error.problem_mark.line, len(lines) - 1)
    # Such a line passes for text, which breaks only the next one with content.
    before = next((n for n in reversed(range(index)) if _CONTENT.match(lines[n])), index)
    if ":\xa0" in lines[before]:
        index = before
    complaint = f"{error.context} {error.problem}"
    remedies = [remedy for pattern, remedy in _BY_LINE if re.search(pattern, lines[index])]
    if "escape" in complaint or not remedies:
        remedies = [remedy for words, remedy in _BY_COMPLAINT if words in complaint]
        # What was left open is noticed only further down.
        if remedies and error.context_mark:
            index = error.context_mark.line
    remedy = remedies[0] if remedies else "check the indentation and the quotes"
    return Problem(f"{label}:{index + 1}", f"this is not valid YAML: {remedy}")
