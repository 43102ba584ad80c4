"""How the responses of Scrapyd's API are read. tests/e2e has the real Scrapyd."""

import json

import pytest

from crawlpolicy.errors import Conflict
from crawlpolicy.policy.operator import Operator
from crawlpolicy.scheduler.scrapyd import NodesAway, ScrapydCluster, ScrapydNode
from tests.support import Reply

NO_PROJECT = json.dumps({"status": "error", "message": "project 'crawlpolicy' not found"})


@pytest.mark.parametrize(
    ("reply", "error", "message"),
    [
        (Reply("Unauthorized", 401), NodesAway, "wants a password"),
        (Reply(status=502), NodesAway, "gives no answer"),
        (Reply("<html>"), NodesAway, "does not answer in its JSON"),
        (Reply("[]"), NodesAway, "does not answer in its JSON"),
        (Reply(NO_PROJECT), Conflict, "not found; has scrapyd-deploy been run"),
        (Reply('{"status": "error", "message": "OSError: full"}'), Conflict, "OSError: full$"),
    ],
)
def test_a_bad_response_names_its_cause(serve, reply, error, message):
    node = ScrapydNode(serve({"/daemonstatus.json": reply}).origin)
    with pytest.raises(Conflict, match=message) as caught:
        node.call("daemonstatus.json")
    assert caught.type is error


@pytest.mark.parametrize(("state", "is_under_way"), [("finished", False), ("pending", True)])
def test_a_node_without_the_project_has_no_say_about_a_job(serve, state, is_under_way):
    busy, bare = serve(), serve()
    busy.fallback = json.dumps({"status": "ok", "currstate": state})
    no_job = json.dumps({"status": "ok", "currstate": None})
    bare.fallback = lambda hit: NO_PROJECT if "project=" in hit.target else no_job
    cluster = ScrapydCluster(Operator(scrapyd=f"{busy.origin},{bare.origin}"))
    assert cluster.has_under_way("1") is is_under_way
