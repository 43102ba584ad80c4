"""Runs first in every process that a Project starts, and stands in for DNS.

The names in `Project.hosts` resolve to their loopback addresses. Any other host that is not on
loopback fails to resolve, so a link that is followed by mistake leads nowhere.
If TEST_LOAD_FILE names a file, the number in it is the machine's load average.
Both are read when needed, since a forked process gets its environment after this has run.
"""

import json
import os
import re
import socket
from pathlib import Path


def _on_loopback(resolve):
    def wrapper(host, *args, **kwargs):
        name = host.decode() if isinstance(host, bytes) else host
        hosts = {"localhost": "127.0.0.1"} | json.loads(os.environ.get("TEST_HOSTS", "{}"))
        address = hosts.get(name, name)
        if address and not re.fullmatch(r"127(\.\d+){3}|::1", address):
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return resolve(address, *args, **kwargs)

    return wrapper


def _load_average(real=os.getloadavg):
    path = os.environ.get("TEST_LOAD_FILE")
    return (float(Path(path).read_text()), 0.0, 0.0) if path else real()


socket.getaddrinfo = _on_loopback(socket.getaddrinfo)
socket.gethostbyname = _on_loopback(socket.gethostbyname)
os.getloadavg = _load_average
