"""The package works when it is installed, far from the checkout."""

import os
import re
import shutil
import sys
import sysconfig
import zipfile

import pytest

from tests.support import CHECKOUT, Reply, require
from tests.support.caches import cached
from tests.support.project import POLICY

MAPPED = ["spiders", "middlewares", "pipelines", "policies"]
PIP = [sys.executable, "-m", "pip"]
OFFLINE = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]


@pytest.fixture
def source(tmp_path):
    """A copy to build from: a stale build folder in the checkout would end up in the wheel."""
    copy = tmp_path / "source"
    for name in ["crawlpolicy", *MAPPED]:
        shutil.copytree(CHECKOUT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for file in CHECKOUT.iterdir():
        if file.is_file() and file.name != ".git":
            shutil.copy(file, copy)
    return copy


def install_and_run_the_three_jobs(project, site, requirement):
    """In a new environment that borrows our libraries, but not our editable install."""
    project.env["PYTHONPATH"] = project.env["PYTHONPATH"].split(os.pathsep)[0]
    venv = project.folder.with_name("venv")
    python = venv / "bin" / "python"
    project.start(sys.executable, "-m", "venv", "--without-pip", venv).wait()
    [packages] = venv.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    project.start(
        python, "-m", "pip", "install", "--ignore-installed", *OFFLINE, requirement
    ).wait()

    (project.folder / "scrapy.cfg").unlink()
    shutil.rmtree(project.folder / "policies")
    where = project.start(python, "-c", "import crawlpolicy; print(*crawlpolicy.__path__)").wait()
    assert where.stdout.strip() == str(packages / "crawlpolicy")
    command = venv / "bin" / "crawlpolicy"

    site.routes["/"] = cached(Reply("Home"))
    project.policy(site, cache={"keep_warm": {"ttl": "1s"}})
    warming = project.start(command, "run", POLICY)
    demo = project.start(command, "demo").wait()
    crawled, _, synced = demo.stdout.partition("$ crawlpolicy run policies/sync.yaml")
    assert "/teas/sencha" in crawled
    assert re.search(r"^1\. Brewing\n +http://.*/guides/brewing", synced, re.MULTILINE)

    warming.wait_until(lambda: "until this process is stopped" in warming.output)
    site.forget()
    warming.wait_until(lambda: site.hits_on("/"))
    warming.interrupt().wait()


def test_the_wheel_holds_every_source_file_and_runs_the_three_jobs(project, serve, source):
    expected = {
        "crawlpolicy/" + file.relative_to(source).as_posix().removeprefix("crawlpolicy/")
        for file in source.glob("*/**/*")
        if file.is_file()
    }
    project.start(*PIP, "wheel", *OFFLINE, source).wait()
    [wheel] = project.folder.glob("*.whl")

    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected
    assert {"crawlpolicy/py.typed", "crawlpolicy/policies/prod.yaml"} <= expected
    install_and_run_the_three_jobs(project, serve(), wheel)


def test_a_git_url_runs_the_three_jobs(project, serve, source):
    require("git")
    project.env = {name: value for name, value in project.env.items() if name[:4] != "GIT_"}
    project.env["GIT_CONFIG_GLOBAL"] = str(
        project.write("gitconfig", "[user]\nname = test\nemail = test@localhost\n")
    )
    for command in ["init"], ["add", "."], ["commit", "-m", "Snapshot"]:
        project.start("git", "-C", source, *command).wait()

    install_and_run_the_three_jobs(project, serve(), f"git+{source.as_uri()}")
