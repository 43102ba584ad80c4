"""What serve makes of the processes that it starts."""

from crawlpolicy.operations.runs import cancel
from crawlpolicy.policy.operator import Operator
from crawlpolicy.reports.runs import report_run
from crawlpolicy.runs.policy_folder import PolicyFolder
from crawlpolicy.scheduler import scheduler
from crawlpolicy.store.runs.runs import add_run, update_run


def test_a_process_that_is_seen_to_end_late_is_no_failure_to_start(store, tmp_path, monkeypatch):
    launches = []

    class Launch:
        message = None

        def __init__(self, arguments, environment):
            launches.append(self)

        def exit_message(self):
            return self.message

    monkeypatch.setattr(scheduler, "LocalLaunch", Launch)
    serve = scheduler.RunScheduler(store, PolicyFolder(tmp_path, {}), Operator())
    with store.write() as connection:
        run_id = add_run(connection, "shop", policy_text="", arguments={})
    serve.tick()
    with store.write() as connection:
        update_run(connection, run_id, status="processing")
    serve.tick()
    launches[0].message = "killed"
    serve.tick()

    assert (len(launches), report_run(store, run_id).status) == (2, "pending")


def test_a_keep_warm_policy_is_started_until_a_person_cancels_it(store, tmp_path, monkeypatch):
    launches = []
    monkeypatch.setattr(scheduler.RunScheduler, "_launch", lambda _, run: launches.append(run.id))
    seeds = "seeds: [{kind: static_list, params: {urls: 'http://127.0.0.1/'}}]"
    (tmp_path / "shop.yaml").write_text(f"{seeds}\ncache: {{keep_warm: true}}")
    serve = scheduler.RunScheduler(store, PolicyFolder(tmp_path, {}), Operator())
    serve.tick()
    cancel(store, 1)
    serve.tick()

    assert launches == [1]


def test_a_notify_url_is_not_among_the_settings_that_scrapyd_shows(store, tmp_path, monkeypatch):
    sent = []
    monkeypatch.setattr(scheduler.ScrapydCluster, "send", lambda *given: sent.append(given[-1]))
    monkeypatch.setattr(scheduler.Notifications, "check_if_due", lambda _: None)
    seeds = "seeds: [{kind: static_list, params: {urls: '${site}'}}]"
    (tmp_path / "due.yaml").write_text(f"{seeds}\nschedule: {{crawl_interval: 1h}}")
    (tmp_path / "other.yaml").write_text(f"{seeds}\nnotify: {{url: '${{ALERTS}}'}}")
    variables = {"site": "http://127.0.0.1/", "ALERTS": "json://127.0.0.1/Zq81xKw0pLm3"}
    operator = Operator(scrapyd="http://127.0.0.1")
    scheduler.RunScheduler(store, PolicyFolder(tmp_path, variables), operator).tick()

    assert [set(each) for each in sent] == [{"CRAWLPOLICY_VAR_site", "CRAWLPOLICY_DB"}]
