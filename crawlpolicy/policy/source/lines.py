"""Where each value of a policy was written."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

Step = str | int


@dataclass(frozen=True, slots=True)
class SourceLine:
    """A value's line, and the places of what it holds.

    All places compare equal, so that sections compare by what they say.
    """

    at: str = field(default="<default>", compare=False)
    children: Mapping[Step, "SourceLine"] = field(default_factory=dict, compare=False)
    # For a single value: its offsets in the text, and the variables that filled it.
    span: tuple[int, int] = field(default=(0, 0), compare=False)
    variables: tuple[str, ...] = field(default=(), compare=False)

    def find(self, *path: Step) -> "SourceLine":
        """Go down a path, passing over steps that were not written, as in a list of one."""
        place = self
        for step in path:
            place = place.children.get(step, place)
        return place


class PlacedMap(dict[str, Any]):
    """A YAML mapping that carries its place through validation."""

    def __init__(self, items: Mapping[str, Any], place: SourceLine) -> None:
        super().__init__(items)
        self.place = place


def place_of(data: object) -> SourceLine:
    return data.place if isinstance(data, PlacedMap) else SourceLine()


# Stands for a value whose fault is already reported. No field accepts it, and none reports it.
FAULTY = object()
