"""The `crawlpolicy` command, with nearly all that it may import. See `tests.support.forking`."""

# ruff: noqa: F401

import gc
import os
import sys
from pathlib import Path

import markdown_it
import psycopg
import scrapy.cmdline
import sqlalchemy.dialects.postgresql
import sqlalchemy.dialects.sqlite

import crawlpolicy.commands.crawl
import crawlpolicy.dashboard.server
import crawlpolicy.downloader.handler
import crawlpolicy.pipelines.documents
import crawlpolicy.spiders.site
import crawlpolicy.worker.call_worker
import crawlpolicy.worker.finish_sync
import crawlpolicy.worker.keep_warm
from crawlpolicy.cli.main import main


def run(command, folder, env, stdout, stderr):
    gc.freeze()  # Or the first collection copies every page that the fork shares.
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    for descriptor, path in (1, stdout), (2, stderr):
        with Path(path).open("wb") as file:
            os.dup2(file.fileno(), descriptor)
    sys.argv = command
    main()
