"""The sites that are crawled. To add one, add a line to WORKLOADS."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Workload:
    name: str
    root: Path
    debian_package: str

    @property
    def installed(self) -> bool:
        return (self.root / "index.html").is_file()


WORKLOADS = (
    Workload("python-docs", Path("/usr/share/doc/python3.11/html"), "python3.11-doc"),
    Workload("postgresql-docs", Path("/usr/share/doc/postgresql-doc-15/html"), "postgresql-doc-15"),
)
