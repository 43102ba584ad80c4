"""The extra workers that `--workers N` starts on this machine."""

import asyncio
import logging
from subprocess import TimeoutExpired
from typing import ClassVar
from weakref import WeakSet

from crawlpolicy.errors import Exit
from crawlpolicy.policy.operator import PREFIX
from crawlpolicy.policy.source.sandbox import VARIABLE_PREFIX
from crawlpolicy.runs.options import RunOptions
from crawlpolicy.runs.processes import LocalLaunch, package_environment

logger = logging.getLogger(__name__)

EXIT_SECONDS = 15.0


class WorkerProcesses:
    """Starts the extra processes that join a run, and stops them when this worker exits."""

    _all: ClassVar[WeakSet["WorkerProcesses"]] = WeakSet()

    def __init__(self, options: RunOptions, run_id: int, store_address: str) -> None:
        arguments = {"run_id": str(run_id), "join": "true", "if_due": str(options.exit_on_pause)}
        limits = options.operator.model_dump(exclude_defaults=True)
        variables = options.policy.source.variables
        # Through the environment, which other users cannot read as they can a command line.
        environment = {
            **{PREFIX + name.upper(): str(value) for name, value in limits.items()},
            **{VARIABLE_PREFIX + name: value for name, value in variables.items()},
            "CRAWLPOLICY_DB": store_address,
            **package_environment(),
        }
        self._launches = [LocalLaunch(arguments, environment) for _ in range(options.workers - 1)]
        self._all.add(self)

    @classmethod
    def terminate_all(cls) -> None:
        """Signal every process that this one has started, since it cannot wait for them."""
        for processes in list(cls._all):
            processes._terminate()

    def _terminate(self) -> None:
        for launch in self._launches:
            launch.process.terminate()

    async def stop(self) -> None:
        """Signal the processes to stop, and wait for them. Kill any that takes too long."""
        self._terminate()
        for launch in self._launches:
            try:
                code = await asyncio.to_thread(launch.process.wait, EXIT_SECONDS)
            except TimeoutExpired:
                logger.warning("worker process %d does not stop, and is killed", launch.process.pid)
                launch.process.kill()
                code = await asyncio.to_thread(launch.process.wait)
            # With any other code it has written its own reason to the run's log.
            if code == Exit.USAGE:
                logger.warning("a worker could not start: %s", launch.exit_message())
