"""The egg crawls under Zyte's own entry point, which reports through a FIFO."""

import json
import os
from collections import defaultdict
from contextlib import closing

import pytest

from tests.support import Reply, hub
from tests.support.scrapyd import Machine, scrapyd_deploy

SECRET = "hunter2-of-the-shop"
WARNING = "is on a disk that ends with this job"


@pytest.fixture(scope="module")
def egg(tmp_path_factory):
    folder = tmp_path_factory.mktemp("egg")
    scrapyd_deploy(folder / "checkout", "--build-egg", folder / "project.egg")
    return folder / "project.egg"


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
