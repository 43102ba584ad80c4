"""YAML text to plain values that know their lines.

Every single value stays the string that was typed, or None. The field that takes it decides what
it means, so `NO` and `007` survive, and a variable behaves like text typed in its place.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from crawlpolicy.policy import limits
from crawlpolicy.policy.errors import PolicyError, Problem
from crawlpolicy.policy.source.files import SAVE_AS_UTF8, UNREADABLE
from crawlpolicy.policy.source.lines import FAULTY, SourceLine, SourceMap, Step
from crawlpolicy.policy.source.variables import Variables
from crawlpolicy.text import quoted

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

_NULLS = frozenset({"", "~", "null", "Null", "NULL"})


class NotYaml(Exception):
    """Raised for text that the YAML parser cannot read."""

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
        # It gives no line for an unknown version, or for an escape beyond Unicode.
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


@dataclass(frozen=True, slots=True)
class _Anchor:
    """An anchored YAML value, with the size that each alias of it adds to the document."""

    value: object
    source_line: SourceLine
    values: int
    characters: int


class DocumentReader:
    """Reads parser events, not a finished tree, so that a limit stops the work at once.

    A fault that ends the reading is raised with those before it. The others stay in `problems`.
    """

    def __init__(self, text: str, label: str, variables: Variables) -> None:
        self.problems: list[Problem] = []
        self._label = label
        self._variables = variables
        self._events = parse_events(text, label)
        self._anchors: dict[str, _Anchor] = {}
        self._values = 0
        self._characters = 0

    def read(self) -> object:
        document = None
        try:
            for event in self._events:
                if not isinstance(event, events.NodeEvent):
                    continue
                value, source_line = self._node(event, 0)
                if document is None:
                    document = value
                elif value is not None:
                    self._stop(
                        source_line.at, "a second document starts here; remove the --- above"
                    )
        except NotYaml as error:
            self._stop(error.problem.at, error.problem.message)
        return document

    def _node(self, event: Any, depth: int) -> tuple[object, SourceLine]:
        at = f"{self._label}:{event.start_mark.line + 1}"
        if isinstance(event, events.AliasEvent):
            return self._alias(event.anchor, at)
        if depth > limits.MAX_NESTING:
            self._stop(at, f"values are nested more than {limits.MAX_NESTING} deep")
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            self._stop(at, "YAML tags are not supported; quote a value that starts with !")
        values, characters = self._values, self._characters
        self._count(1, 0, at)
        if isinstance(event, events.ScalarEvent):
            value, source_line = self._scalar(event, at)
        elif isinstance(event, events.SequenceStartEvent):
            value, source_line = self._list(at, depth)
        else:
            value, source_line = self._map(at, depth)
        if event.anchor:
            size = self._values - values, self._characters - characters
            self._anchors[event.anchor] = _Anchor(value, source_line, *size)
        return value, source_line

    def _alias(self, name: str, at: str) -> tuple[object, SourceLine]:
        if anchor := self._anchors.get(name):
            self._count(anchor.values, anchor.characters, at)
            return anchor.value, anchor.source_line
        self.problems.append(Problem(at, QUOTE_THE_STAR))
        return FAULTY, SourceLine(at)

    def _scalar(self, event: Any, at: str) -> tuple[object, SourceLine]:
        if not event.style and not event.tag and event.value in _NULLS:
            return None, SourceLine(at)
        if not event.style and event.value.startswith(tuple(CURLY_QUOTES)):
            self.problems.append(Problem(at, STRAIGHTEN))
            return FAULTY, SourceLine(at)
        if not event.style and event.value.startswith("\xa0"):
            self._stop(at, NO_BREAK_SPACE)
        try:
            text, names = self._variables.fill(_whole_characters(event.value))
        except ValueError as error:
            self.problems.append(Problem(at, str(error)))
            return FAULTY, SourceLine(at)
        self._count(0, len(text), at)
        return text, SourceLine(
            at, span=(event.start_mark.index, event.end_mark.index), variables=names
        )

    def _list(self, at: str, depth: int) -> tuple[object, SourceLine]:
        items: list[object] = []
        source_lines: dict[Step, SourceLine] = {}
        while not isinstance(event := next(self._events), events.SequenceEndEvent):
            value, source_lines[len(items)] = self._node(event, depth + 1)
            items.append(value)
        return items, SourceLine(at, source_lines)

    def _map(self, at: str, depth: int) -> tuple[object, SourceLine]:
        items: dict[str, object] = {}
        source_lines: dict[Step, SourceLine] = {}
        while not isinstance(event := next(self._events), events.MappingEndEvent):
            key, key_source_line = self._node(event, depth + 1)
            value, source_line = self._node(next(self._events), depth + 1)
            if isinstance(key, str) and key in items:
                message = f"{quoted(key)} is already given at {source_lines[key].at}; keep one"
                self.problems.append(Problem(key_source_line.at, message))
            elif isinstance(key, str):
                items[key], source_lines[key] = value, replace(source_line, at=key_source_line.at)
            elif key is not FAULTY:
                self._stop(
                    key_source_line.at, "a key must be a word; a variable is written ${NAME}"
                )
        if "<<" in items:
            self._merge(items, source_lines)
        source_line = SourceLine(at, source_lines)
        return SourceMap(items, source_line), source_line

    def _merge(self, items: dict[str, object], source_lines: dict[Step, SourceLine]) -> None:
        merged, at = items.pop("<<"), source_lines.pop("<<").at
        for other in merged if isinstance(merged, list) else [merged]:
            if not isinstance(other, SourceMap):
                self._stop(at, "<< takes the alias of a mapping, as in <<: *defaults")
            for key, value in other.items():
                items.setdefault(key, value)
                source_lines.setdefault(key, other.source_line.children[key])

    def _count(self, values: int, characters: int, at: str) -> None:
        self._values += values
        self._characters += characters
        if self._values > limits.MAX_VALUES or self._characters > limits.MAX_EXPANDED_CHARACTERS:
            self._stop(
                at,
                f"the policy expands to more than {limits.MAX_VALUES:,} values or "
                f"{limits.MAX_EXPANDED_CHARACTERS:,} characters; use fewer aliases, "
                "and keep long URL lists in a file",
            )

    def _stop(self, at: str, message: str) -> NoReturn:
        raise PolicyError([*self.problems, Problem(at, message)]) from None


def _whole_characters(text: str) -> str:
    """Join the two escapes in which JSON writes a character such as an emoji."""
    text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    if UNREADABLE in text:
        raise ValueError(SAVE_AS_UTF8)
    return text
