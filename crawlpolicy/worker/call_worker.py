"""The process that serves a policy's `warm` calls while no run of it is at work."""

import asyncio
import logging
import time
from contextlib import closing

from crawlpolicy.crawl.cluster.liveness import WorkerFenced
from crawlpolicy.crawl.cluster.slot_leases import LeaseManager
from crawlpolicy.crawl.config import load_labels
from crawlpolicy.crawl.crawl import first_cause
from crawlpolicy.errors import Exit, StoreError
from crawlpolicy.fetch.services import Services
from crawlpolicy.runs.lifecycle import register, unregister
from crawlpolicy.runs.queue import RunQueue
from crawlpolicy.store.database import Connection
from crawlpolicy.store.runs.runs import delete_run
from crawlpolicy.store.runs.workers import FOR_CALLS, update_worker
from crawlpolicy.store.thread import StoreThread
from crawlpolicy.urls import host_of
from crawlpolicy.warming.calls import CallServer
from crawlpolicy.warming.selection import seed_urls
from crawlpolicy.warming.sender import PageWarmer, SendTask
from crawlpolicy.worker.heartbeat import BEAT_SECONDS

logger = logging.getLogger(__name__)

LINGER_SECONDS = 2.0
"""Calls come in bursts, and a process takes longer to start than a page to warm."""


class CallWorker:
    """A worker without a run. It leases its hosts like any other, and ends when calls do."""

    def __init__(self, thread: StoreThread, services: Services, send: SendTask) -> None:
        self._thread = thread
        self._services = services
        self._exit_code = Exit.ERROR
        with thread.store.write() as connection:
            for dead in RunQueue(thread.store, connection).dead[FOR_CALLS]:
                unregister(thread.store, connection, dead.id)
            self._id = register(thread.store, connection, FOR_CALLS)
            seeds = seed_urls(connection, services.policy)
            load_labels(connection, services.policy, services.scope)
        services.identity.trust(seeds)
        services.scope.add_seed_hosts(map(host_of, seeds))
        self._leases = LeaseManager(FOR_CALLS, self._id, thread, services.throttle)
        self._server = CallServer(self._id, thread, services, PageWarmer(services, send, thread))

    async def run(self) -> None:
        throttle = self._services.throttle
        self._server.leave_when_idle(LINGER_SECONDS)
        try:
            async with asyncio.TaskGroup() as group:
                background = [group.create_task(c) for c in (self._beat(), self._leases.keep())]
                await self._server.serve()
                for task in background:
                    task.cancel()
            self._exit_code = Exit.OK
        except ExceptionGroup as errors:
            if throttle.stopped_by or throttle.failure:
                reason = throttle.failure or f"stopped by the breaker ({throttle.stopped_by})"
                await self._server.fail_open_pages(str(reason))
            elif not throttle.is_closed:
                logger.error("%s", first_cause(errors))

    async def finish(self) -> Exit:
        """Give the leases back, once no request is in flight."""
        with closing(self._thread):
            try:
                await self._leases.give_back()
                await self._thread.write(self._leave)
            except (WorkerFenced, StoreError) as error:
                logger.error("%s", error)
                return Exit.ERROR
        return self._exit_code

    async def _beat(self) -> None:
        while True:
            await self._thread.run(self._thread.store.locks.keep)
            state = {"seen_at": time.time(), "waiting_for": self._services.throttle.waiting_for}
            if not await self._thread.write(update_worker, self._id, **state):
                raise WorkerFenced
            await asyncio.sleep(BEAT_SECONDS)

    def _leave(self, connection: Connection) -> None:
        delete_run(connection, FOR_CALLS)  # The figures of its hosts, which nothing shows.
        unregister(self._thread.store, connection, self._id)
