"""The real `crawlpolicy serve`, on a project's folder, and a client that has its token."""

import os
import re
import signal
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

import requests

from tests.support.process import TIMEOUT
from tests.support.system import wait_until

_LINK = re.compile(r"(http://\S+)/\?token=(\S+)\n")


class Served:
    """It serves the project's own folder, unless `options` name another with `--policies`.

    Requests take the arguments of `requests`, and follow no redirect. `token=None` sends none.
    """

    def __init__(self, project, *options):
        self.project = project
        self.process = project.start(
            "crawlpolicy", "serve", "--port", "0", "--policies", ".", *options
        )
        self.process.wait_until(lambda: _LINK.search(self.process.stdout))
        found = _LINK.search(self.process.stdout)
        self.link, self.url, self.token = found[0].strip(), found[1], unquote(found[2])

    def close(self):
        self.process.kill()
        # Runs outlive `serve`. They are known by their folder, which is this test's alone.
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (process / "cwd").readlink() == self.project.folder.resolve():
                    os.kill(int(process.name), signal.SIGKILL)

    def request(self, method, path, *, token=..., headers=(), **options):
        token = self.token if token is ... else token
        headers = {**({"Authorization": f"Bearer {token}"} if token else {}), **dict(headers)}
        options = {"allow_redirects": False, "timeout": TIMEOUT, **options}
        with requests.Session() as session:
            session.trust_env = False
            return session.request(method, self.url + path, headers=headers, **options)

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, **options):
        return self.request("POST", path, **options)

    def save(self, file, text):
        return self.request("PUT", f"/api/policies/{file}", json={"text": text})

    def start_run(self, policy="shop"):
        """Queue a run and return its id."""
        answer = self.post("/api/runs", params={"policy": policy})
        assert answer.status_code == 202, answer.text
        return answer.json()["id"]

    def ended(self, run_id):
        """Wait until the run is over and its process has left, and return its details."""

        def details():
            run = self.get(f"/api/runs/{run_id}").json()
            return run["status"] not in ("pending", "processing") and not run["workers"] and run

        return wait_until(details)
