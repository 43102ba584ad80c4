"""The manual's unit, cron line and alert rules, each given to the program that would read it."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

from crawlpolicy.dashboard.metrics import GAUGES
from tests.support import CHECKOUT, page, require

MANUAL = (CHECKOUT / "docs/schedule.md").read_text()
INSTALLED = shutil.which("crawlpolicy", path=Path(sys.executable).parent)


def example(language):
    [text] = re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)
    return text.replace("/opt/crawlpolicy/bin/crawlpolicy", INSTALLED)


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    return done.returncode, done.stdout + done.stderr


def test_systemd_accepts_the_unit_without_a_remark(tmp_path):
    require("systemd-analyze")
    (unit := tmp_path / "crawlpolicy.service").write_text(example("ini"))
    code, output = run("systemd-analyze", "verify", unit)

    assert (code, unit.name in output) == (0, False), output


def test_the_cron_line_prints_only_on_trouble(serve, project):
    line = example("cron").splitlines()[-1].split(maxsplit=5)[-1].replace("/srv/crawl", ".")
    project.policy(site := serve({"/": page()}))
    well = project.start("sh", "-c", line).wait(0)
    site.routes.clear()
    failed = project.start("sh", "-c", line).wait(1)

    assert well.output == ""
    assert "no page was fetched" in failed.output


def test_the_alert_rules_use_metrics_that_exist():
    assert set() < set(re.findall(r"crawlpolicy_(\w+)", example("yml"))) <= set(GAUGES)


def test_promtool_accepts_the_rules_and_each_fires_for_the_policy_in_trouble(tmp_path):
    require("promtool")
    (rules := tmp_path / "rules.yml").write_text(example("yml"))
    values = {
        'up{job="crawlpolicy",': (0, 1),
        "crawlpolicy_policy_problems{": (2, 0),
        'crawlpolicy_run_status{status="error",': (1, 0),
        "crawlpolicy_run_failed_seeds{": (3, 0),
        "crawlpolicy_run_needs_attention{": (1, 0),
        "crawlpolicy_last_completed_timestamp_seconds{": (-5 * 86_400, 0),
        "crawlpolicy_next_due_timestamp_seconds{": (9000, 9000),
        "crawlpolicy_run_cold{": (1, 0),
    }
    series = {
        f'{start}policy="{policy}"}}': value
        for start, pair in values.items()
        for policy, value in zip(("bad", "good"), pair, strict=True)
    }
    paused = 'crawlpolicy_run_status{{status="paused",policy="{}"}}'.format
    series |= {paused("stuck"): 1, paused("good"): 1}
    alerts = re.findall(r"- alert: (\w+)", example("yml"))
    whose = dict.fromkeys(alerts, "bad") | {"CrawlStaysPaused": "stuck"}
    firing = {
        "expr": 'count by (alertname, policy) (ALERTS{alertstate="firing"})',
        "eval_time": "70m",
        "exp_samples": [
            {"labels": f'{{alertname="{alert}",policy="{policy}"}}', "value": 1}
            for alert, policy in whose.items()
        ],
    }
    inputs = [{"series": name, "values": f"{value}+0x80"} for name, value in series.items()]
    test = {"interval": "1m", "input_series": inputs, "promql_expr_test": [firing]}
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": [str(rules)], "tests": [test]}))

    for command in (["check", "rules", rules], ["test", "rules", tmp_path / "test.yml"]):
        code, output = run("promtool", *command)
        assert code == 0, output
