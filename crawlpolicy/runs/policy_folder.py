"""The folder of policies that `serve` was given."""

import os
import re
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile

from crawlpolicy.errors import Conflict, NotFound, UsageError
from crawlpolicy.policy.errors import PolicyError, Problem
from crawlpolicy.policy.loading import load_policy, parse_policy
from crawlpolicy.policy.schema import Policy
from crawlpolicy.policy.source.sandbox import VARIABLE_PREFIX, with_mark
from crawlpolicy.scope.checks import check_seeds
from crawlpolicy.text import quoted

_FILE_NAME = re.compile(r"\w[\w. -]{0,100}\.ya?ml")


@dataclass(frozen=True, slots=True)
class PolicyFile:
    """A file in the folder, with its policy or the problems that keep it from loading."""

    path: Path
    policy: Policy | None
    problems: tuple[Problem, ...] = ()

    @property
    def policy_name(self) -> str:
        """The policy's name, or the file's stem if it does not load."""
        return self.policy.name if self.policy else self.path.stem


class PolicyFolder:
    """Lists, loads and saves the policy files in one folder, and reloads those that change."""

    def __init__(self, folder: Path, variables: Mapping[str, str]) -> None:
        self.folder = folder.absolute()
        self.environment = {VARIABLE_PREFIX + name: value for name, value in variables.items()}
        """The variables for a run's process. On a command line, every user could read them."""
        self._fallback = ChainMap(self.environment, os.environ)
        self._loaded: dict[Path, tuple[tuple[int, int], PolicyFile]] = {}

    def files(self) -> list[PolicyFile]:
        """Load every file. A repeated policy name is a problem, since runs are stored by name."""
        files, first_with = [], dict[str, str]()
        for path in sorted(self.folder.glob("*.y*ml")):
            if not (_FILE_NAME.fullmatch(path.name) and path.is_file()):
                continue
            file = self.load(path.name)
            first = first_with.setdefault(file.policy.name, path.name) if file.policy else None
            if file.policy and first != path.name:
                message = f"{first} has the name {quoted(file.policy.name)} too; rename one"
                file = PolicyFile(path, None, (Problem(file.policy.where("name"), message),))
            files.append(file)
        return files

    def path_of(self, file_name: str) -> Path:
        if not _FILE_NAME.fullmatch(file_name):
            raise UsageError(f"{quoted(file_name)} is not a plain file name that ends in .yaml")
        return self.folder / file_name

    def load(self, file_name: str) -> PolicyFile:
        path = self.path_of(file_name)
        try:
            found = path.stat()
        except OSError:
            raise NotFound(f"there is no policy file {quoted(file_name)}") from None
        version = (found.st_mtime_ns, found.st_size)
        known = self._loaded.get(path)
        # A faulty one is tried again: the fault may be in its URL list.
        if known is None or known[0] != version or known[1].policy is None:
            known = self._loaded[path] = (version, self._read(path))
        return known[1]

    def check(self, file_name: str, text: str) -> Policy:
        """Validate text from a browser as if it were saved, or raise PolicyError."""
        path = self.path_of(file_name)
        policy = parse_policy(with_mark(text), label=file_name, path=path, fallback=self._fallback)
        check_seeds(policy)
        return policy

    def save(self, file_name: str, text: str) -> Policy:
        """Save text from a browser. The policy is sandboxed from then on."""
        policy = self.check(file_name, text)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with NamedTemporaryFile("w", encoding="utf-8", dir=self.folder, delete=False) as draft:
                draft.write(with_mark(text.replace("\r\n", "\n")))
            Path(draft.name).replace(self.path_of(file_name))
        except OSError as error:
            raise Conflict(
                f"cannot write {file_name} in {self.folder}: {error.strerror}"
            ) from error
        return policy

    def _read(self, path: Path) -> PolicyFile:
        try:
            policy = load_policy(str(path), fallback=self._fallback)
            check_seeds(policy)
        except PolicyError as error:
            return PolicyFile(path, None, error.problems)
        return PolicyFile(path, policy)
