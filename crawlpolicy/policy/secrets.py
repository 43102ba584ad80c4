"""Finding credentials in a policy, and keeping them out of logs and the store."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from crawlpolicy.policy.source.lines import SourceLine
from crawlpolicy.policy.source.variables import REDACTED, REFERENCE
from crawlpolicy.text import printable

_SECRET_NAME = re.compile(
    r"authori[sz]|auth(?!or)|cookie|token|key(?!word)|secret|credential|session|signature"
    r"|pass(w|phrase|code)|(^|[_-])(pass|jwt)($|[_-])|.pwd",
    re.IGNORECASE,
)
# "Bearer ${TOKEN}" and "id=${ID}; s=${S}" hold no credential themselves.
_ONLY_VARIABLES = re.compile(r"""["']?([A-Za-z]{1,10} )?(([\w.-]+=)?\$\{\w+(:-)?\}[;:, ]*)+["']?""")
_PLAIN_FIELD = re.compile(
    r"(\w*\[|_)?(log|login|name|user([_-]?name)?|e?-?mail|remember\w*|redirect\w*|next|submit)\]?",
    re.IGNORECASE,
)
_COMMENTED_OUT = re.compile(r"^([ \t]*#[# \t]*([\w-]+): +)(.+)$", re.MULTILINE)
_COMMENTED_RECEIVER = re.compile(
    r"""(?m)(^[ \t]*#.{0,80}?\burl: +["']?(?!https?:)\w+://)[^\s"'}]+"""
)
_USER_INFO = re.compile(r"(?<=://)[^/\s]+@")
_SHORTEST_DISTINCT = 6
_SHORTEST_RANDOM = 12
_WORD_OR_NUMBER = re.compile(r"([A-Z]?[a-z]{1,19}|[A-Z]{1,19})\d{0,4}|\d{1,15}")


@dataclass(frozen=True, slots=True)
class Credential:
    """A secret value in a policy, and where it was written."""

    value: str
    source_line: SourceLine
    is_setting: bool = False
    """Whether it reads like `plan: business`. It is not stored, but is hidden nowhere else."""


@dataclass(frozen=True, slots=True)
class Secret:
    """Marks a field as a credential: `Annotated[Text, Secret()]`.

    With `by_name`, the field is a mapping, and only keys that look like a credential's hold one.
    """

    by_name: bool = False
    but_user_name: bool = False
    """For a form: every field holds one, but those that plainly do not."""
    or_setting: bool = False
    """For a role's cookies and headers, which hold settings as well as credentials."""

    def credentials(self, value: object, source_line: SourceLine) -> Iterator[Credential]:
        if isinstance(value, str):
            yield Credential(value, source_line)
        elif isinstance(value, list):
            for index, item in enumerate(value):
                yield from self.credentials(item, source_line.find(index))
        elif isinstance(value, Mapping):
            for key, item in value.items():
                if self.but_user_name and _PLAIN_FIELD.fullmatch(key):
                    continue
                if self.or_setting and isinstance(item, str):
                    is_secret = looks_secret(key) or names_session(key) or looks_random(item)
                    yield Credential(item, source_line.find(key), is_setting=not is_secret)
                elif not self.by_name or looks_secret(key):
                    yield from Secret().credentials(item, source_line.find(key))


def looks_secret(name: str) -> bool:
    """Say whether a header's or a variable's name is that of a credential."""
    return _SECRET_NAME.search(name) is not None


def names_session(cookie: str) -> bool:
    return "sess" in cookie.lower() or cookie.lower().endswith("sid")


def looks_random(value: str) -> bool:
    """Say whether a value is a token, and not made of words and numbers."""
    parts = re.findall(r"[A-Za-z\d]+", value)
    return len(value) >= _SHORTEST_RANDOM and not all(map(_WORD_OR_NUMBER.fullmatch, parts))


def redact(text: str, secrets: Iterable[str]) -> str:
    """Replace each secret. A short one is replaced only where it is a whole word."""
    for secret in _longest_first(frozenset(secrets)):
        if len(secret) >= _SHORTEST_DISTINCT:
            text = text.replace(secret, REDACTED)
        elif secret in text:
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", REDACTED, text)
    return text


@lru_cache(maxsize=1)
def _longest_first(secrets: frozenset[str]) -> list[str]:
    spellings = {spelling for secret in secrets for spelling in (secret, printable(secret))}
    return sorted(filter(None, spellings), key=lambda secret: (-len(secret), secret))


def redact_argument(value: str, secrets: Iterable[str]) -> str:
    return _USER_INFO.sub(f"{REDACTED}@", redact(value, secrets))


def redact_yaml(text: str, credentials: Collection[Credential]) -> str:
    """Remove literal credentials. Every line keeps its number, and variables stay to be filled."""
    for start, end in sorted(
        {credential.source_line.span for credential in credentials}, reverse=True
    ):
        written = text[start:end]
        anchor = "".join(re.findall(r"^&\S+ ", written))
        if written and not _ONLY_VARIABLES.fullmatch(written.removeprefix(anchor)):
            breaks = "\n" * written.count("\n")
            text = f'{text[:start]}{anchor}"{REDACTED}"{breaks}{text[end:]}'
    names = {name for credential in credentials for name in credential.source_line.variables}

    def without_default(reference: re.Match[str]) -> str:
        name = reference["name"]
        if reference["default"] and (name in names or looks_secret(name)):
            return f"${{{name}}}"
        return reference[0]

    text = _COMMENTED_OUT.sub(_without_commented_value, REFERENCE.sub(without_default, text))
    text = _COMMENTED_RECEIVER.sub(rf"\1{REDACTED}", text)
    return _USER_INFO.sub(f"{REDACTED}@", text)


def _without_commented_value(line: re.Match[str]) -> str:
    if looks_secret(line[2]) and not _ONLY_VARIABLES.fullmatch(line[3]):
        return line[1] + REDACTED
    return line[0]
