"""Sending queued runs to Scrapyd nodes, through Scrapyd's own JSON API."""

import json
import time
from base64 import b64encode
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import unquote, urlencode, urlsplit
from urllib.request import Request, urlopen

from crawlpolicy.errors import Conflict
from crawlpolicy.policy.operator import Operator
from crawlpolicy.policy.secrets import looks_secret
from crawlpolicy.store.database import Store
from crawlpolicy.store.runs.runs import RunRow, update_run
from crawlpolicy.text import printable

TIMEOUT = 30.0
POLL_SECONDS = 5.0


class NodesAway(Conflict):
    """A Scrapyd node that is needed does not respond. The scheduler tries again later."""


class ScrapydNode:
    """A client for one Scrapyd server."""

    def __init__(self, url: str) -> None:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        self.url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
        self._headers = {}
        if parts.username:
            pair = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            self._headers["Authorization"] = f"Basic {b64encode(pair.encode()).decode()}"

    def call(self, endpoint: str, form: Sequence[tuple[str, str]] = ()) -> dict[str, Any]:
        request = Request(f"{self.url}/{endpoint}", urlencode(form).encode() or None)
        for name, value in self._headers.items():
            request.add_unredirected_header(name, value)
        try:
            with urlopen(request, timeout=TIMEOUT) as response:
                result = json.load(response)
        except (OSError, HTTPException) as error:
            if isinstance(error, HTTPError) and error.code == HTTPStatus.UNAUTHORIZED:
                raise self._away("wants a password; write user:password@ in its URL") from None
            raise self._away(f"gives no answer: {error}") from None
        except ValueError:
            result = None
        if not isinstance(result, dict) or "status" not in result:
            raise self._away("does not answer in its JSON; check the URL, and the node's log")
        if result["status"] != "ok":
            message = printable(str(result.get("message")).strip()[-300:])
            hint = "; has scrapyd-deploy been run?" if message.endswith("not found") else ""
            raise Conflict(f"Scrapyd at {self.url} says: {message}{hint}")
        return result

    def _away(self, why: str) -> NodesAway:
        return NodesAway(f"Scrapyd at {self.url} {why}")


class ScrapydCluster:
    """The Scrapyd nodes that the operator has named. It is false if there are none."""

    def __init__(self, operator: Operator) -> None:
        self._project = operator.scrapyd_project
        self._nodes = [
            ScrapydNode(url) for url in (operator.scrapyd or "").replace(",", " ").split()
        ]

    def __bool__(self) -> bool:
        return bool(self._nodes)

    def send(self, store: Store, run: RunRow, environment: Mapping[str, str]) -> "ScrapydJob":
        """Start the run's workers on the least busy nodes. They read its policy from the store."""
        # Scrapyd shows a job's settings to anyone, and logs them.
        settings = {name: value for name, value in environment.items() if not looks_secret(name)}
        settings.pop("CRAWLPOLICY_DB", None)
        if "***" not in store.name and "password" not in store.address:
            settings["CRAWLPOLICY_SENDERS_DB"] = store.address
        form = [("project", self._project), ("spider", "site"), ("run_id", str(run.id))]
        form += [("join", "true"), *(("setting", f"{k}={v}") for k, v in settings.items())]
        loads, jobs = self._loads(), []
        for _ in range(run.workers_wanted):
            node = min(loads, key=loads.__getitem__)
            loads[node] += 1
            jobs.append(node.call("schedule.json", form)["jobid"])
            # At once: if the next node fails, a second try must find that the run is under way.
            with store.write() as connection:
                update_run(connection, run.id, job=jobs[0])
        return ScrapydJob(self, jobs[0])

    def has_under_way(self, job: str) -> bool:
        """Return whether the job is pending or running. If a node fails to say, assume so."""
        # Without the project, which is an error on a node where it is not deployed.
        query = urlencode({"job": job})
        try:
            states = [node.call(f"status.json?{query}")["currstate"] for node in self._nodes]
        except Conflict:
            return True
        return "pending" in states or "running" in states

    def _loads(self) -> dict[ScrapydNode, int]:
        loads, faults = {}, []
        for node in self._nodes:
            try:
                status = node.call("daemonstatus.json")
                loads[node] = status["pending"] + status["running"]
            except NodesAway as error:
                faults.append(str(error))
        if not loads:
            raise NodesAway("; ".join(faults))
        return loads


class ScrapydJob:
    """A run's process on a Scrapyd node."""

    def __init__(self, cluster: ScrapydCluster, job: str) -> None:
        self._cluster = cluster
        self._job = job
        self._polled_at = time.monotonic()

    def exit_message(self) -> str | None:
        if time.monotonic() - self._polled_at < POLL_SECONDS:
            return None
        self._polled_at = time.monotonic()
        if self._cluster.has_under_way(self._job):
            return None
        return f"Scrapyd's job {self._job} has ended; its log says why"
