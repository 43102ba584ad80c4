"""A user's folder, with its own store, from which the real commands are run."""

import json
import os
import shutil
import sys
from pathlib import Path

from preloaded import COMMANDS

from tests.support.forking import Fork, python_settings
from tests.support.process import POPEN, TIMEOUT, Process
from tests.support.server import Site

CHECKOUT = Path(__file__).parents[2]
POLICY = "shop.yaml"


def kind(name, **params):
    """A seed, filter, ranker or mutator."""
    return {"kind": name, "params": params}


class Project:
    """Methods that take a policy default to the one that `policy()` writes, named "shop"."""

    def __init__(self, folder):
        self.folder = folder
        self.hosts = {}  # host names that resolve, and their loopback addresses
        self.env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("CRAWLPOLICY_", "SCRAPY_", "PYTHONDONTWRITE"))
            and not name.lower().endswith("_proxy")
        }
        paths = [str(Path(__file__).with_name("startup")), os.environ.get("PYTHONPATH")]
        self.env |= {"PYTHONPATH": os.pathsep.join(filter(None, paths)), "COLUMNS": "200"}
        self._usual_settings = python_settings(self.env)
        self._processes = []
        self._logs = folder / ".output"
        self._logs.mkdir(parents=True)
        shutil.copy(CHECKOUT / "scrapy.cfg", folder)
        shutil.copytree(CHECKOUT / "policies", folder / "policies")

    def close(self):
        for process in self._processes:
            process.kill()
            print(f"$ {' '.join(process.command)}\n{process.output[-3000:]}")  # shown on failure

    @property
    def store_address(self):
        return self.env.get("CRAWLPOLICY_DB", str(self.folder / ".crawlpolicy/store.db"))

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def files_with(self, *texts):
        """The files that hold any of `texts`: the store, feeds and all that was printed."""
        return sorted(
            str(path.relative_to(self.folder))
            for path in self.folder.rglob("*")
            if path.is_file() and any(text.encode() in path.read_bytes() for text in texts)
        )

    def policy(self, *seeds, file=POLICY, **sections):
        """Write a policy. A seed is a Site, a URL or a `kind(...)`."""
        policy = {"seeds": [_seed(seed) for seed in seeds], **sections}
        return self.write(file, json.dumps(policy, indent=2))

    def start(self, program, *arguments, may_fork=True):
        """Start a program, by preference the one installed beside this Python."""
        path = shutil.which(program, path=Path(sys.executable).parent) or program
        can_fork = program in COMMANDS and python_settings(self.env) == self._usual_settings
        process = Process(
            [path, *arguments],
            folder=self.folder,
            env=self.env | {"TEST_HOSTS": json.dumps(self.hosts)},
            log_stem=self._logs / str(len(self._processes)),
            start=Fork if may_fork and can_fork else POPEN,
        )
        self._processes.append(process)
        return process

    def start_crawl(self, *options, policy=POLICY):
        return self.start("crawlpolicy", "run", policy, *options)

    def cli(self, *arguments, expect=0, timeout=TIMEOUT):
        """Run `crawlpolicy ...` to its end."""
        __tracebackhide__ = True
        return self.start("crawlpolicy", *arguments).wait(expect, timeout)

    def crawl(self, *options, policy=POLICY, expect=0, timeout=TIMEOUT):
        """Run `crawlpolicy run ...` to its end."""
        __tracebackhide__ = True
        return self.start_crawl(*options, policy=policy).wait(expect, timeout)

    def scrapy_crawl(self, *options, policy=POLICY, expect=0, timeout=TIMEOUT):
        """Run `scrapy crawl site ...` to its end, in a new interpreter."""
        __tracebackhide__ = True
        command = ["scrapy", "crawl", "site", "-a", f"policy={policy}", *options]
        return self.start(*command, may_fork=False).wait(expect, timeout)

    def listing(self, *arguments):
        return self.cli(*arguments, "--format", "jsonl").jsonl()

    def map(self, *options, name=POLICY):
        return self.listing("map", name, *options)

    def rows(self, site=None, name=POLICY):
        """The map by URL. The URLs of `site` are shortened to their paths."""
        origin = site.origin if site else ""
        return {row["url"].removeprefix(origin): row for row in self.map(name=name)}

    def runs(self, *name):
        """Newest first."""
        return self.listing("runs", *name)

    def show(self, run=None):
        """The details of a run, by default the newest."""
        [details] = self.listing("show", self.runs()[0]["id"] if run is None else run)
        return details


def _seed(seed):
    if isinstance(seed, dict):
        return seed
    return kind("static_list", urls=[seed.url() if isinstance(seed, Site) else seed])
