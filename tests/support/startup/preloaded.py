"""The two commands, with what they import and build at each start. See `tests.support.forking`."""

import gc
import os
import pkgutil
import sys
from importlib import import_module
from pathlib import Path

import scrapy.cmdline

import crawlpolicy
from crawlpolicy.cli.main import main
from crawlpolicy.policy.base import Section

LIBRARIES = (
    "psycopg",
    "scrapy.commands.crawl",
    "scrapy.core.scheduler",
    "scrapy.downloadermiddlewares.httpcompression",
    "scrapy.extensions.feedexport",
    "sqlalchemy.dialects.postgresql",
    "sqlalchemy.dialects.sqlite",
    "uvloop",
)
# These run as they are imported, or bring large extras that few tests need.
LEFT_OUT = ("__main__", "migrations", "browser", "render", "mcp", "s3", "file_readers")
COMMANDS = {"crawlpolicy": main, "scrapy": scrapy.cmdline.execute}


def _import_all(package):
    for module in pkgutil.iter_modules(package.__path__[:1], f"{package.__name__}."):
        if not module.name.rpartition(".")[2].startswith(LEFT_OUT):
            imported = import_module(module.name)
            if module.ispkg:
                _import_all(imported)


def _build_schemas(section):
    section.model_rebuild()
    for each in section.__subclasses__():
        _build_schemas(each)


def preload():
    for name in LIBRARIES:
        import_module(name)
    _import_all(crawlpolicy)
    for name in ("spiders", "middlewares", "pipelines"):
        _import_all(import_module(f"crawlpolicy.{name}"))
    _build_schemas(Section)
    gc.freeze()  # Or a fork's first collection copies every page that it shares.


def run(command, folder, env, stdout, stderr):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    for descriptor, path in (1, stdout), (2, stderr):
        with Path(path).open("wb") as file:
            os.dup2(file.fileno(), descriptor)
    sys.argv = command
    COMMANDS[Path(command[0]).name]()
