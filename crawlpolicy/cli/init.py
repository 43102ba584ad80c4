"""The command that writes a first policy."""

import re
from pathlib import Path
from shlex import quote
from typing import Annotated

import typer

from crawlpolicy.cli.options import Commands
from crawlpolicy.errors import Conflict
from crawlpolicy.operations.init import Template, draft_policy


def init(
    url: Annotated[str, typer.Argument(help="The site to crawl.")],
    template: Annotated[
        Template, typer.Option("--for", help="What the policy is for.")
    ] = Template.CRAWL,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="The file; by default named for the site.")
    ] = None,
) -> None:
    """Write a commented policy for a site."""
    name, text = draft_policy(url, template)
    path = output or Path(re.sub(r"[^\w.-]+", "-", name).strip("-") + ".yaml")
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise Conflict(f"{path} exists and is left as it is; name another file with -o") from None
    except OSError as error:
        raise Conflict(f"cannot write {path}: {error.strerror}") from None
    print(f"Wrote {path}. Read it, then: crawlpolicy run {quote(str(path))}")


COMMANDS: Commands = {"init": init}
