"""The folder of policies that `serve` was given."""

import logging
import os
import re
from collections import ChainMap
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex
from stat import S_IMODE
from threading import Lock

from crawlpolicy.errors import Conflict, NotFound, UsageError
from crawlpolicy.policy.errors import PolicyError, Problem
from crawlpolicy.policy.loading import load_policy, load_receivers, parse_policy
from crawlpolicy.policy.schema import Policy
from crawlpolicy.policy.source.sandbox import VARIABLE_PREFIX, with_mark
from crawlpolicy.scope.checks import check_seeds
from crawlpolicy.text import quoted

logger = logging.getLogger(__name__)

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
        self.lock = Lock()
        """Held from a look at a file until the change that depends on it."""
        self._fallback = ChainMap(self.environment, os.environ)
        self._loaded: dict[Path, tuple[tuple[int, ...], PolicyFile]] = {}
        self._skipped: set[Path] = set()

    def files(self) -> list[PolicyFile]:
        """Load every file. A repeated policy name is a problem, since runs are stored by name."""
        files, first_with = [], dict[str, str]()
        for path in sorted(self.folder.glob("*.y*ml")):
            if not (_FILE_NAME.fullmatch(path.name) and path.is_file()):
                self._report_skipped(path)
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
        version = (found.st_ino, found.st_mtime_ns, found.st_size)
        known = self._loaded.get(path)
        # A faulty one is tried again: the fault may be in its URL list.
        if known is None or known[0] != version or known[1].policy is None:
            known = self._loaded[path] = (version, self._read(path))
        return known[1]

    def receivers_in(self, file: PolicyFile) -> Policy | None:
        """Return as much of a file that does not load as is needed to notify."""
        return load_receivers(str(file.path), fallback=self._fallback)

    def check(self, file_name: str, text: str) -> Policy:
        """Validate text from a browser as if it were saved, or raise PolicyError."""
        path = self.path_of(file_name)
        policy = parse_policy(with_mark(text), label=file_name, path=path, fallback=self._fallback)
        check_seeds(policy)
        return policy

    def check_for_saving(self, file_name: str, text: str) -> Policy:
        """Also refuse a name that another file has, which would break one of the two."""
        policy = self.check(file_name, text)
        for other in self.files():
            if other.policy and other.policy.name == policy.name and other.path.name != file_name:
                message = f"{other.path.name} has the name {quoted(policy.name)}; choose another"
                raise PolicyError([Problem(policy.where("name"), message)])
        return policy

    def save(self, file_name: str, text: str) -> Policy:
        """Save text from a browser. The policy is sandboxed from then on."""
        policy = self.check_for_saving(file_name, text)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            _replace(self.path_of(file_name), with_mark(text.replace("\r\n", "\n")))
        except OSError as error:
            raise Conflict(
                f"cannot write {file_name} in {self.folder}: {error.strerror}"
            ) from error
        return policy

    def delete(self, file_name: str) -> None:
        """Of a symbolic link, only the link goes."""
        try:
            self.path_of(file_name).unlink(missing_ok=True)
        except OSError as error:
            raise Conflict(
                f"cannot delete {file_name} in {self.folder}: {error.strerror}"
            ) from error

    def _report_skipped(self, path: Path) -> None:
        is_meant = path.suffix in (".yaml", ".yml") and not path.name.startswith(".")
        if is_meant and path not in self._skipped and path.is_file():
            self._skipped.add(path)
            remedy = "name it in UTF-8, with letters, digits, dots and dashes"
            logger.warning("the policy file %s is left out; %s", quoted(path.name), remedy)

    def _read(self, path: Path) -> PolicyFile:
        try:
            policy = load_policy(str(path), fallback=self._fallback)
            check_seeds(policy)
        except PolicyError as error:
            return PolicyFile(path, None, error.problems)
        return PolicyFile(path, policy)


def _replace(path: Path, text: str) -> None:
    """Write all or nothing, and keep the file's mode, its owner and a symbolic link to it."""
    target = Path(os.path.realpath(path))
    old = target.stat() if target.exists() else None
    draft = target.with_name(f".{token_hex(8)}.tmp")
    try:
        draft.touch(0o600 if old else 0o666, exist_ok=False)
        with draft.open("w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if old:
            # Anyone may keep a group of their own, but only root another user's ownership.
            with suppress(PermissionError):
                os.chown(draft, -1, old.st_gid)
                os.chown(draft, old.st_uid, -1)
            draft.chmod(S_IMODE(old.st_mode))
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
