"""Fixtures for tests that crawl. tests/support/ has an example."""

from contextlib import ExitStack, closing

import pytest

from benchmarks.nginx import serve_folder
from crawlpolicy.store.database import Store
from tests.support import Project, Site, caches, require

BACKENDS = ("sqlite", "postgresql")


def pytest_addoption(parser):
    parser.addoption("--store", choices=BACKENDS, default="sqlite", help="the store of `project`")


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(cleanup):
    """`serve(routes, host="127.0.0.2", tls=..., delay=...)` starts a recording Site."""
    return lambda *routes, **options: cleanup.enter_context(closing(Site(*routes, **options)))


@pytest.fixture
def backend(request):
    """The kind of store that `project` has. A test chooses by parametrizing this name."""
    return request.config.getoption("--store")


@pytest.fixture
def project(cleanup, tmp_path, backend, request):
    env = {}
    if backend == "postgresql":
        env["CRAWLPOLICY_DB"] = request.getfixturevalue("postgres").url
    project = cleanup.enter_context(closing(Project(tmp_path / "project")))
    project.env |= env
    return project


@pytest.fixture(scope="session")
def postgres_cluster():
    from benchmarks.postgres import Cluster, initdb

    require(initdb())
    with closing(Cluster(fsync="off", shared_buffers="32MB")) as cluster:
        yield cluster


@pytest.fixture
def postgres(postgres_cluster, cleanup):
    """An empty PostgreSQL database, with `url`, `execute(statement)` and `restart()`."""
    from tests.support.postgres import Database

    database = Database(postgres_cluster, postgres_cluster.create_database())
    return cleanup.enter_context(closing(database))


@pytest.fixture
def nginx(cleanup):
    """`nginx(folder, directives="")` serves a folder and keeps an access log."""
    require("nginx")
    return lambda root, directives="": cleanup.enter_context(serve_folder(root, directives))


@pytest.fixture
def nginx_cache(cleanup):
    """`nginx_cache(site, directives)` puts `proxy_cache` before a Site and returns its origin."""
    require("nginx")
    return lambda *arguments, **options: cleanup.enter_context(caches.nginx(*arguments, **options))


@pytest.fixture
def varnish(cleanup):
    """`varnish(site, vcl)` puts Varnish before a Site and returns its origin."""
    require("varnishd")
    return lambda *arguments: cleanup.enter_context(caches.varnish(*arguments))


@pytest.fixture
def browser():
    """Playwright's Browser. `browser.new_context()` is a visitor who has never been here."""
    from tests.support.browser import PROGRAM, chromium

    require(PROGRAM)
    # Not kept between tests: Playwright holds this thread's event loop for as long as it is open.
    with chromium() as running:
        yield running


@pytest.fixture
def authority(tmp_path_factory):
    """A certificate authority that nobody trusts until SSL_CERT_FILE names it."""
    from tests.support.tls import Authority

    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(params=BACKENDS)
def store(cleanup, tmp_path, request):
    address = str(tmp_path / "store.db")
    if request.param == "postgresql":
        postgres = request.getfixturevalue("postgres")
        postgres.wait_out_grace()
        address = postgres.url
    return cleanup.enter_context(closing(Store(address)))


@pytest.fixture
def start_serve(cleanup, project):
    """`start_serve(*options)` starts `crawlpolicy serve` with `project.env` as it is by then."""
    from tests.support.served import Served

    return lambda *options: cleanup.enter_context(closing(Served(project, *options)))


@pytest.fixture
def served(start_serve):
    """`crawlpolicy serve` on the project's folder, where `project.policy()` writes."""
    return start_serve()
