"""Running the application and the scheduler side by side, until a signal ends both."""

import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import uvicorn
from fastapi import FastAPI

from crawlpolicy.errors import Conflict, UsageError
from crawlpolicy.scheduler.scheduler import RunScheduler
from crawlpolicy.text import quoted
from crawlpolicy.worker.watchdog import Watchdog

GRACE_SECONDS = 3


def listen(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise UsageError(f"--host {quoted(host)} is not an address of this machine") from None
    family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    try:
        return socket.create_server(address, family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0].lower()
        raise Conflict(
            f"cannot listen on {host} port {port}: {cause}; choose another --port or --host"
        ) from None


def origin_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run(app: FastAPI, scheduler: RunScheduler, listener: socket.socket, greeting: str) -> None:
    config = uvicorn.Config(
        app,
        access_log=False,  # the link's query holds the token
        log_config=None,
        lifespan="off",
        ws="none",
        server_header=False,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    server, stop = uvicorn.Server(config), Event()

    def end(*_: object) -> None:
        server.should_exit = True

    # Uvicorn takes the signals over while it runs, and then hands them on to these.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, end)
    with ThreadPoolExecutor(1, "scheduler") as thread:
        scheduling = thread.submit(scheduler.serve, stop)
        # A dashboard without its scheduler would look healthy and start nothing.
        scheduling.add_done_callback(end)
        try:
            print(greeting, flush=True)
            server.run([listener])
        finally:
            # The scheduler's thread may be waiting for a store that does not answer.
            watchdog = Watchdog()
            watchdog.note_signal()
            watchdog.start()
            stop.set()
    scheduling.result()
