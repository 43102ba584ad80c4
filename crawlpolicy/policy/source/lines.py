"""Where each value of a policy was written."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

Step = str | int


@dataclass(frozen=True, slots=True)
class SourceLine:
    """The line of a YAML value, and the lines of the values inside it.

    All instances compare equal, so that sections are compared by their values alone.
    """

    at: str = field(default="<default>", compare=False)
    children: Mapping[Step, "SourceLine"] = field(default_factory=dict, compare=False)
    # For a single value: its offsets in the text, and the variables that filled it.
    span: tuple[int, int] = field(default=(0, 0), compare=False)
    variables: tuple[str, ...] = field(default=(), compare=False)

    def find(self, *path: Step) -> "SourceLine":
        """Go down a path, passing over steps that were not written, as in a list of one."""
        source_line = self
        for step in path:
            source_line = source_line.children.get(step, source_line)
        return source_line


class SourceMap(dict[str, Any]):
    """A YAML mapping that carries its source line through validation."""

    def __init__(self, items: Mapping[str, Any], source_line: SourceLine) -> None:
        super().__init__(items)
        self.source_line = source_line


def line_of(data: object) -> SourceLine:
    return data.source_line if isinstance(data, SourceMap) else SourceLine()


# Stands for a value whose fault is already reported. No field accepts it, and none reports it.
FAULTY = object()
