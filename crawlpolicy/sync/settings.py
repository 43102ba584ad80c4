"""What a policy's documents depend on, and where they go."""

from hashlib import sha256
from pathlib import Path

from crawlpolicy.content.documents.convert import CONVERTER_VERSION
from crawlpolicy.content.documents.files import installed
from crawlpolicy.policy.schema import Policy
from crawlpolicy.policy.sections.sync import Sync
from crawlpolicy.policy.variants import variants_of


def folder_of(policy: Policy, sync: Sync) -> Path:
    return (policy.source.folder / Path(sync.dir).expanduser()).resolve()


def settings_hash_of(policy: Policy) -> str:
    """Hash the settings that decide what is read from a page's body. A 304 has no body."""
    parts = {
        "sync": {"extract", "select", "drop", "convert"},
        "links": {"assets"},
        "fetch": {"agent", "user_agent", "render", "encoding"},
        "labels": True,
        "purpose": True,
    }
    settings = policy.model_dump_json(include=parts, exclude_defaults=True)  # type: ignore[arg-type]
    readers = "".join(installed(policy.sync.convert if policy.sync else ()))
    text = f"{CONVERTER_VERSION}{readers} {variants_of(policy)[0].name} {settings}"
    return sha256(text.encode()).hexdigest()[:16]
