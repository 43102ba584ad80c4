"""Deployment: a Python that has only the dependencies, the egg, and a real Scrapyd on loopback."""

import os
import shutil
import signal
import socket
import sys
import sysconfig
from contextlib import closing, suppress
from pathlib import Path

import requests

from tests.support.process import TIMEOUT
from tests.support.project import CHECKOUT, Project

_CONFIGURATION = "[scrapyd]\nbind_address = 127.0.0.1\nhttp_port = {}\npoll_interval = 0.2\n"


class Machine(Project):
    """An empty folder, and an environment that borrows our libraries but not our install."""

    def __init__(self, folder):
        super().__init__(folder / "home")
        (self.folder / "scrapy.cfg").unlink()
        shutil.rmtree(self.folder / "policies")
        self.env["PYTHONPATH"] = self.env["PYTHONPATH"].split(os.pathsep)[0]
        self.start(sys.executable, "-m", "venv", "--without-pip", folder / "venv").wait()
        self.python = folder / "venv" / "bin" / "python"
        [packages] = folder.glob("venv/lib/*/site-packages")
        for library in Path(sysconfig.get_path("purelib")).iterdir():
            if "crawlpolicy" not in library.name:
                (packages / library.name).symlink_to(library)
        absent = self.start(self.python, "-c", "import crawlpolicy; print('found')")
        absent.wait_until(lambda: "No module named 'crawlpolicy'" in absent.stderr)

    def start_script(self, name):
        return self.start(self.python, Path(sys.executable).with_name(name))


def copy_of_checkout(folder):
    copy = Project(folder)
    ignored = shutil.ignore_patterns(".*", "__pycache__", "build", "dist", "*.egg-info")
    shutil.copytree(CHECKOUT, folder, ignore=ignored, dirs_exist_ok=True)
    copy.env["PYTHONPATH"] = copy.env["PYTHONPATH"].split(os.pathsep)[0]
    copy.env["XDG_CONFIG_HOME"] = str(folder / ".config")
    return copy


def scrapyd_deploy(folder, *options, url=None):
    """Run `scrapyd-deploy` in a copy of the checkout, which is made in `folder`."""
    with closing(copy_of_checkout(folder)) as copy:
        if url:
            copy.write(".config/scrapy.cfg", f"[deploy:node]\nurl = {url}\n")
        return copy.start("scrapyd-deploy", *options).wait()


class Scrapyd(Machine):
    """A Scrapyd node on loopback."""

    def __init__(self, folder, **environment):
        super().__init__(folder)
        self.env |= environment
        with socket.create_server(("127.0.0.1", 0)) as free:  # Scrapyd cannot take port 0.
            self._port = free.getsockname()[1]
        self.write("scrapyd.conf", _CONFIGURATION.format(self._port))
        self._daemon = self.start_script("scrapyd")

    def close(self):
        for children in Path(f"/proc/{self._daemon.pid}/task").glob("*/children"):
            for child in children.read_text().split():
                with suppress(ProcessLookupError):
                    os.kill(int(child), signal.SIGKILL)
        super().close()
        print(self.logs()[-6000:])  # shown on failure

    @property
    def url(self):
        self._daemon.wait_until(lambda: "Site starting on" in self._daemon.output)
        return f"http://127.0.0.1:{self._port}"

    def call(self, method, endpoint, **options):
        with requests.Session() as session:
            session.trust_env = False
            answer = session.request(method, f"{self.url}/{endpoint}", timeout=TIMEOUT, **options)
        assert answer.json()["status"] == "ok", answer.text
        return answer.json()

    def post(self, endpoint, files=None, **form):
        return self.call("POST", endpoint, data={"project": "crawlpolicy", **form}, files=files)

    def add(self, egg):
        self.post("addversion.json", {"egg": egg.read_bytes()}, version="1")

    def schedule(self, **arguments):
        return self.post("schedule.json", spider="site", **arguments)["jobid"]

    def jobs(self, state):
        return self.call("GET", "listjobs.json")[state]

    def logs(self):
        return "".join(path.read_text() for path in self.folder.glob("logs/**/*.log"))
