"""shub deploys the egg. It crawls under Zyte's entry point, which reports through a FIFO."""

import json
import os
import sys
from collections import defaultdict
from contextlib import closing
from email import message_from_bytes

import pytest

from tests.support import CHECKOUT, Reply, Site, hub
from tests.support.scrapyd import Machine, copy_of_checkout

SECRET = "hunter2-of-the-shop"
WARNING = "is on a disk that ends with this job"


@pytest.fixture(scope="module")
def upload(tmp_path_factory):
    """The fields of the form that `shub deploy 123` sends to a stand-in for Zyte."""
    folder, path = tmp_path_factory.mktemp("checkout"), "/scrapyd/addversion.json"
    with (
        closing(Site({path: '{"status": "ok"}'})) as zyte,
        closing(copy_of_checkout(folder)) as copy,
    ):
        account = copy.write(".account.yml", f"endpoint: {zyte.url()}\napikey: x\n")
        copy.env |= {"SHUB_GLOBAL_CONFIG": str(account), "HOME": str(folder)}
        # The subcommand by itself: `shub` would first ask GitHub for a newer release.
        copy.start(sys.executable, "-c", "from shub.deploy import cli; cli()", "123").wait()
        [hit] = zyte.hits_on(path)
    form = message_from_bytes(
        f"Content-Type: {hit.headers['Content-Type']}\n\n".encode() + hit.body
    )
    return {
        part.get_param("name", header="Content-Disposition"): part.get_payload(decode=True)
        for part in form.get_payload()
    }


@pytest.fixture
def egg(tmp_path, upload):
    (tmp_path / "project.egg").write_bytes(upload["egg"])
    return tmp_path / "project.egg"


@pytest.fixture
def machine(cleanup, tmp_path, egg):
    machine = cleanup.enter_context(closing(Machine(tmp_path / "zyte")))
    machine.env["PYTHONPATH"] += f"{os.pathsep}{egg}"
    machine.env |= {"SCRAPY_SETTINGS_MODULE": "crawlpolicy.settings", "TMPDIR": str(tmp_path)}
    return machine


def start_crawl(machine, arguments, *, expect=0, **settings):
    """Run a job to its end, and return its messages by their three-letter command."""
    fifo = machine.folder.with_name("fifo")
    os.mkfifo(fifo)
    job = {"key": "1/2/3", "auth": "x", "spider": "site", "spider_args": arguments}
    settings["TELNETCONSOLE_ENABLED"] = False  # Zyte's would listen on every interface.
    machine.env |= {
        "SHUB_FIFO_PATH": str(fifo),
        "SHUB_JOBKEY": job["key"],
        "SHUB_JOB_DATA": json.dumps(job),
        "SHUB_SETTINGS": json.dumps({"project_settings": settings}),
    }
    reader = machine.start("cat", fifo)
    machine.start_script("start-crawl").wait(expect)
    reader.wait()
    messages = defaultdict(list)
    for line in reader.stdout.splitlines():
        messages[line[:3]].append(json.loads(line[4:]))
    return messages


def logged(messages):
    return "\n".join(each["message"] for each in messages["LOG"])


def pins(text):
    return {line for line in text.splitlines() if line and not line.startswith("#")}


def test_shub_sends_the_stack_and_requirements_that_stand_alone(upload):
    files = ("requirements.txt", "requirements-deploy.txt")
    needed = pins("\n".join((CHECKOUT / name).read_text() for name in files))
    sent = pins(upload["requirements"].decode())

    assert upload["project"] == b"123"
    assert upload["stack"].startswith(b"scrapy:2.")
    assert needed - sent == set(), "copy these lines to requirements-zyte.txt"
    assert [line for line in sent if line.startswith("-")] == []


def test_a_job_uses_a_secret_from_settings_and_warns_of_its_store(serve, machine):
    site = serve(hub(2))
    policy = f"""
        seeds: [{{kind: static_list, params: {{urls: ["{site.url()}"]}}}}]
        fetch: {{headers: {{Authorization: "Bearer ${{SHOP_TOKEN}}"}}}}
    """

    messages = start_crawl(machine, {"policy": policy}, SHOP_TOKEN=SECRET)

    assert sorted(site.pages()) == sorted(hub(2))
    assert site.hits_on("/1")[0].headers["Authorization"] == f"Bearer {SECRET}"
    assert machine.files_with(SECRET) == []
    assert WARNING in logged(messages)
    assert "job 1/2/3" in logged(messages)


def test_a_job_reports_items_stats_and_its_outcome(serve, machine, postgres):
    site = serve(hub(2))
    arguments = {"policy": "policies/prod.yaml", "site": site.origin}

    messages = start_crawl(machine, arguments, CRAWLPOLICY_DB=postgres.url)

    assert sorted(item["url"] for item in messages["ITM"]) == sorted(map(site.url, hub(2)))
    assert messages["FIN"] == [{"outcome": "finished"}]
    stats = messages["STA"][-1]["stats"]
    assert (stats["crawlpolicy/status"], stats["crawlpolicy/pages/fetched"]) == ("completed", 3)
    assert WARNING not in logged(messages)
    assert postgres.url not in logged(messages)


def test_a_failed_run_has_the_outcome_error(serve, machine):
    site = serve({"/": Reply("Forbidden", 403)})
    arguments = {"policy": "policies/prod.yaml", "site": site.origin}

    messages = start_crawl(machine, arguments, expect=1)

    assert messages["FIN"] == [{"outcome": "error"}]
    assert "no page was fetched" in logged(messages)


def test_the_image_lists_its_spider(machine):
    info = json.loads(machine.start_script("shub-image-info").wait().stdout)

    assert (info["project_type"], info["spiders"]) == ("scrapy", ["site"])
