"""What every section of a policy is made of: the base model and the common field types."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    ModelWrapValidatorHandler,
    PrivateAttr,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import CoreSchema, PydanticCustomError

from crawlpolicy.policy.addresses import clean_url
from crawlpolicy.policy.errors import Problem, SectionError
from crawlpolicy.policy.fields import check_regex
from crawlpolicy.policy.messages import NOT_A_SECTION, explain, unknown_key
from crawlpolicy.policy.placeholders import Placeholder
from crawlpolicy.policy.secrets import Credential
from crawlpolicy.policy.secrets import Secret as Secret
from crawlpolicy.policy.source.lines import FAULTY, SourceLine, SourceMap, Step, line_of
from crawlpolicy.policy.source.sandbox import check_inside
from crawlpolicy.text import quoted

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class LoadContext:
    """What validators share while one policy loads."""

    folder: Path = field(default_factory=Path.cwd)
    is_sandboxed: bool = False
    credentials: list[Credential] = field(default_factory=list)
    variables: Collection[tuple[str, str]] = field(default=(), repr=False)
    """The name and the value of each variable that has been filled in."""
    placeholders: list[Placeholder] = field(default_factory=list)
    given_values: Collection[str] = field(default=(), repr=False)
    """The values of the variables that the operator has handed over."""

    @classmethod
    def of(cls, info: ValidationInfo) -> Self:
        return info.context if isinstance(info.context, cls) else cls()


class Section(BaseModel):
    """A mapping in a policy. It records its source lines and writes its own error messages."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, hide_input_in_errors=True
    )

    # Other spellings of a key, each with the field that it stands for.
    synonyms: ClassVar[Mapping[str, str]] = {}
    # Sections that turn something on, even with nothing written under them.
    switches: ClassVar[frozenset[str]] = frozenset()

    _source_line: SourceLine = PrivateAttr(default_factory=SourceLine)

    @property
    def at(self) -> str:
        """The file and line, as in `prod.yaml:14`."""
        return self._source_line.at

    def where(self, *path: Step) -> str:
        """The file and line of a key or list item below this section, or of the nearest above."""
        return self._source_line.find(*path).at

    @model_validator(mode="wrap")
    @classmethod
    def _locate(
        cls, data: Any, handler: ModelWrapValidatorHandler[Self], info: ValidationInfo
    ) -> Self:
        if isinstance(data, cls):
            return handler(data)
        if not isinstance(data, Mapping):
            raise PydanticCustomError(NOT_A_SECTION, "not a mapping", {"example": cls._example()})
        values = cls._respelled(data)
        source_line = values.source_line
        # Noted first, so that they are known also when validation fails.
        for key, value in values.items():
            if (secret := cls._secret(key)) and not cls._is_public(values):
                LoadContext.of(info).credentials.extend(
                    secret.credentials(value, source_line.find(key))
                )
        try:
            section = handler(values)
        except ValidationError as error:
            raise SectionError(cls.problems_in(error, source_line)) from None
        section._source_line = source_line
        return section

    @classmethod
    def _respelled(cls, data: Mapping[str, Any]) -> SourceMap:
        """Replace synonyms with their keys, and let a key without a value take its default."""
        source_line = line_of(data)
        values, children = dict(data), dict(source_line.children)
        for synonym, name in cls.synonyms.items():
            if synonym in values:
                if name in values:
                    message = f'"{synonym}" is another spelling of "{name}"; keep one'
                    raise SectionError([Problem(source_line.find(synonym).at, message)])
                values[name], children[name] = values.pop(synonym), source_line.find(synonym)
        for name in cls.switches & values.keys():
            if values[name] is None:
                values[name] = SourceMap({}, source_line.find(name))
        for name, declared in cls.model_fields.items():
            if values.get(name) is None and not declared.is_required():
                values.pop(name, None)
        return SourceMap(values, replace(source_line, children=children))

    @classmethod
    def _secret(cls, key: Step) -> Secret | None:
        declared = cls.model_fields.get(str(key))
        marks = declared.metadata if declared else ()
        found = (Secret() if mark is Secret else mark for mark in marks)
        return next((mark for mark in found if isinstance(mark, Secret)), None)

    @classmethod
    def _is_public(cls, values: Mapping[str, Any]) -> bool:
        """Say whether the other keys show that a field marked `Secret` holds no credential."""
        return False

    @classmethod
    def problems_in(cls, error: ValidationError, source_line: SourceLine) -> Iterator[Problem]:
        """Turn each validation error of this section into a message with its line."""
        for detail in error.errors(include_url=False):
            path, cause = detail["loc"], detail.get("ctx", {}).get("error")
            if isinstance(cause, SectionError):
                yield from cause.problems
                continue
            at, key = source_line.find(*path).at, str(path[0]) if path else ""
            if detail["type"] == "extra_forbidden":
                yield Problem(at, unknown_key(key, cls.model_fields, cls._homes_of(key)))
            elif detail["input"] is not FAULTY:
                is_secret, is_switch = bool(cls._secret(key)), key in cls.switches
                yield Problem(at, explain(detail, is_secret=is_secret, is_switch=is_switch))

    @classmethod
    def _homes_of(cls, key: str) -> list[str]:
        """Name the sections directly below this one that take a key."""
        return [
            name
            for name, declared in cls.model_fields.items()
            if any(key in section.model_fields for section in sections_in(declared.annotation))
        ]

    @classmethod
    def _example(cls) -> str:
        """Show how this section is written: with its required keys, or else its first two."""
        required = [name for name, declared in cls.model_fields.items() if declared.is_required()]
        return "{" + ", ".join(f"{name}: ..." for name in required or [*cls.model_fields][:2]) + "}"


def sections_in(annotation: object) -> Iterator[type[Section]]:
    if isinstance(annotation, type) and issubclass(annotation, Section):
        yield annotation
    for argument in get_args(annotation):
        yield from sections_in(argument)


class _OneOrList:
    """Marks a list field whose JSON Schema also accepts a single value."""

    def __get_pydantic_json_schema__(
        self, schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> dict[str, Any]:
        as_list = handler(schema)
        return {"anyOf": [as_list, as_list["items"]]}


def text_or_mapping(value: object) -> str:
    """Pick the branch of a union tagged "text" and "mapping", so that only it reports errors."""
    return "mapping" if isinstance(value, dict | Section) else "text"


def _as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _header_name(name: str) -> str:
    if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
        raise ValueError('a header name holds no spaces or colons; write "Name: value"')
    return name


def _header_value(value: str) -> str:
    value = value.strip()
    if re.search(r"[\x00-\x08\x0a-\x1f\x7f]", value):
        raise ValueError("a header value cannot hold a line break or another control character")
    return value


def _selector(text: str) -> str:
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError

    try:
        LexborHTMLParser("").css(text)
    except SelectolaxError:
        raise ValueError(f"{quoted(text)} is not a CSS selector, such as body.logged-in") from None
    return text


def sandboxed_path(path: str, info: ValidationInfo) -> str:
    context = LoadContext.of(info)
    if context.is_sandboxed:
        check_inside(context.folder, path)
    return path


def _program(name: str, info: ValidationInfo) -> str:
    if LoadContext.of(info).is_sandboxed:
        raise ValueError("a policy from the dashboard cannot name a program; leave this out")
    return name


Many = Annotated[tuple[T, ...], BeforeValidator(_as_list), _OneOrList()]
# The reader hands over each value as it was typed, so a plain string keeps NO, 007 and 1.10.
Text = str
Regex = Annotated[str, AfterValidator(check_regex)]
WebUrl = Annotated[str, AfterValidator(clean_url)]
HeaderName = Annotated[str, AfterValidator(_header_name)]
HeaderValue = Annotated[str, AfterValidator(_header_value)]
Selector = Annotated[str, AfterValidator(_selector)]
FilePath = Annotated[str, Field(min_length=1), AfterValidator(sandboxed_path)]
Program = Annotated[str, Field(min_length=1), AfterValidator(_program)]
