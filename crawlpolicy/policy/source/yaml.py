"""YAML text to plain values that know their lines.

Every single value stays the string that was typed, or None. The field that takes it decides what
it means, so `NO` and `007` survive, and a variable behaves like text typed in its place.
"""

from dataclasses import dataclass, replace
from typing import Any, NoReturn

from ruamel.yaml import events

from crawlpolicy.policy import limits
from crawlpolicy.policy.errors import PolicyError, Problem, quoted
from crawlpolicy.policy.source.files import SAVE_AS_UTF8, UNREADABLE
from crawlpolicy.policy.source.lines import FAULTY, Place, PlacedMap, Step
from crawlpolicy.policy.source.syntax import (
    CURLY_QUOTES,
    NO_BREAK_SPACE,
    QUOTE_THE_STAR,
    STRAIGHTEN,
    NotYaml,
    parse_events,
)
from crawlpolicy.policy.source.variables import Variables

_NULLS = frozenset({"", "~", "null", "Null", "NULL"})


@dataclass(frozen=True, slots=True)
class _Anchor:
    value: object
    place: Place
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
                value, place = self._node(event, 0)
                if document is None:
                    document = value
                elif value is not None:
                    self._stop(place.at, "a second document starts here; remove the --- above")
        except NotYaml as error:
            self._stop(error.problem.at, error.problem.message)
        return document

    def _node(self, event: Any, depth: int) -> tuple[object, Place]:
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
            value, place = self._scalar(event, at)
        elif isinstance(event, events.SequenceStartEvent):
            value, place = self._list(at, depth)
        else:
            value, place = self._map(at, depth)
        if event.anchor:
            size = self._values - values, self._characters - characters
            self._anchors[event.anchor] = _Anchor(value, place, *size)
        return value, place

    def _alias(self, name: str, at: str) -> tuple[object, Place]:
        if anchor := self._anchors.get(name):
            self._count(anchor.values, anchor.characters, at)
            return anchor.value, anchor.place
        self.problems.append(Problem(at, QUOTE_THE_STAR))
        return FAULTY, Place(at)

    def _scalar(self, event: Any, at: str) -> tuple[object, Place]:
        if not event.style and not event.tag and event.value in _NULLS:
            return None, Place(at)
        if not event.style and event.value.startswith(tuple(CURLY_QUOTES)):
            self.problems.append(Problem(at, STRAIGHTEN))
            return FAULTY, Place(at)
        if not event.style and event.value.startswith("\xa0"):
            self._stop(at, NO_BREAK_SPACE)
        try:
            text, names = self._variables.fill(_whole_characters(event.value))
        except ValueError as error:
            self.problems.append(Problem(at, str(error)))
            return FAULTY, Place(at)
        self._count(0, len(text), at)
        return text, Place(at, span=(event.start_mark.index, event.end_mark.index), variables=names)

    def _list(self, at: str, depth: int) -> tuple[object, Place]:
        items: list[object] = []
        places: dict[Step, Place] = {}
        while not isinstance(event := next(self._events), events.SequenceEndEvent):
            value, places[len(items)] = self._node(event, depth + 1)
            items.append(value)
        return items, Place(at, places)

    def _map(self, at: str, depth: int) -> tuple[object, Place]:
        items: dict[str, object] = {}
        places: dict[Step, Place] = {}
        while not isinstance(event := next(self._events), events.MappingEndEvent):
            key, key_place = self._node(event, depth + 1)
            value, place = self._node(next(self._events), depth + 1)
            if isinstance(key, str) and key in items:
                message = f"{quoted(key)} is already given at {places[key].at}; keep one"
                self.problems.append(Problem(key_place.at, message))
            elif isinstance(key, str):
                items[key], places[key] = value, replace(place, at=key_place.at)
            elif key is not FAULTY:
                self._stop(key_place.at, "a key must be a word; a variable is written ${NAME}")
        if "<<" in items:
            self._merge(items, places)
        place = Place(at, places)
        return PlacedMap(items, place), place

    def _merge(self, items: dict[str, object], places: dict[Step, Place]) -> None:
        merged, at = items.pop("<<"), places.pop("<<").at
        for other in merged if isinstance(merged, list) else [merged]:
            if not isinstance(other, PlacedMap):
                self._stop(at, "<< takes the alias of a mapping, as in <<: *defaults")
            for key, value in other.items():
                items.setdefault(key, value)
                places.setdefault(key, other.place.children[key])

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
