"""A crawl of more hosts than there are connections, or requests in flight."""

from collections import Counter

from crawlpolicy.crawl.frontier.frontier import LONGEST_BUFFER
from tests.support import hub, kind


def many_hosts(project, site, count):
    project.hosts = {f"h{n}.test": site.host for n in range(count)}
    return kind("static_list", urls=[f"http://{name}:{site.port}/" for name in project.hosts])


def test_hundreds_of_hosts_with_a_delay_each_keep_one_connection(serve, project):
    site = serve(hub(1))
    project.policy(many_hosts(project, site, 300), impact=[{"site": "*", "delay": "1s"}])
    project.crawl()

    assert len(site.pages()) == 600
    assert len({hit.client for hit in site.hits}) < 320


def test_hosts_are_crawled_in_time_slices_and_reuse_their_connections(serve, project):
    site, pages = serve(hub(LONGEST_BUFFER + 40)), LONGEST_BUFFER + 41
    project.policy(many_hosts(project, site, 12), fetch={"concurrency": 2})
    project.crawl()

    hosts = [hit.headers["Host"] for hit in site.hits if hit.target != "/robots.txt"]
    assert set(Counter(hosts).values()) == {pages}
    first_to_end = min(len(hosts) - hosts[::-1].index(host) for host in set(hosts))
    assert len(set(hosts[:first_to_end])) == 12
    assert len({hit.client for hit in site.hits}) < len(hosts) / 20


def test_a_budget_for_the_run_goes_to_seeds_rather_than_to_the_first_hosts_links(serve, project):
    site = serve(hub(10))
    budget = kind("budget", by="run", limit=70)
    project.policy(many_hosts(project, site, 60), filters=[budget], fetch={"concurrency": 4})
    project.crawl()

    # The last few seeds may still wait for robots.txt when the first links are fetched.
    assert len(site.hits_on("/")) >= 45
    assert len(site.pages()) == 70
