"""Where pages are converted, and that the place makes no difference."""

import asyncio
import os
import zipfile
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

import crawlpolicy
from crawlpolicy.content.documents.process import ConverterProcess, ProcessEndedError
from crawlpolicy.fetch.secrets import Secrets
from crawlpolicy.sync import converters
from crawlpolicy.sync.conversion import Conversion, Source
from crawlpolicy.sync.converters import ConverterPool

SECRET = "s3cr3t-T0ken-81726354"
CONVERSION = Conversion((), (), "landmarks", (), None, 2000)
PAGE = Source(
    "https://example.com/tides",
    1,
    {"content-type": "text/html", "etag": '"1"'},
    f"<main><h1 id=top>Tides</h1><p>The key is {SECRET}.</main>".encode(),
)


@pytest.fixture(autouse=True)
def any_wait_is_worth_a_process(monkeypatch):
    monkeypatch.setattr(converters, "WORTH_A_PROCESS", 1e-9)
    monkeypatch.setattr(converters, "_cores", lambda: 2)


def pids_until(is_done, warm_up=int, at_once=50):
    """Return the processes that did the work, and the one that does it after `close`."""

    async def main():
        pool, pids = ConverterPool(warm_up), []
        async with asyncio.timeout(30):
            while not is_done(pids):
                pids += await asyncio.gather(*(pool.run(os.getpid) for _ in range(at_once)))
                await asyncio.sleep(0.01)
        await pool.close()
        return set(pids), await pool.run(os.getpid)

    return asyncio.run(main())


def test_pages_that_wait_go_to_processes_which_end_with_the_pool():
    pids, later = pids_until(lambda pids: len(set(pids)) == 1 + converters.MOST_PROCESSES)
    assert later == os.getpid()
    for pid in pids - {later}:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


def test_pages_that_come_one_by_one_start_no_process(monkeypatch):
    started = []
    monkeypatch.setattr(ConverterProcess, "call", lambda _, work: started.append(work))
    assert pids_until(lambda pids: len(pids) == 10, at_once=1)[0] == {os.getpid()}
    assert not started


def test_the_thread_goes_on_where_no_process_starts(caplog):
    pids, _ = pids_until(lambda _: "did not start" in caplog.text, partial(os._exit, 1))
    assert pids == {os.getpid()}


def test_a_process_makes_the_same_update_and_keeps_secrets_out():
    work = partial(CONVERSION.update_for, PAGE, Secrets([SECRET]).copy().redact_distinct)
    with closing(ConverterProcess()) as process:
        process.call(CONVERSION.warm_up)
        update = process.call(work)
    assert update == work()
    assert [chunk.url for chunk in update.split.chunks] == [f"{PAGE.url}#top"]
    assert SECRET not in repr(update)


def test_a_process_runs_from_a_zipped_egg_that_only_sys_path_leads_to(tmp_path, monkeypatch):
    package = Path(crawlpolicy.__file__).parent
    with zipfile.ZipFile(tmp_path / "project.egg", "w") as egg:
        for file in (*package.rglob("*.py"), *package.rglob("*.npz")):
            egg.write(file, file.relative_to(package.parent))
    monkeypatch.syspath_prepend(egg.filename)
    work = partial(replace(CONVERSION, extract="auto").update_for, PAGE, str)
    with closing(ConverterProcess()) as process:
        assert process.call(partial(eval, "__import__('crawlpolicy').__file__")).startswith(
            egg.filename
        )
        assert process.call(work) == work()


def test_a_page_that_has_not_changed_is_not_split():
    known = CONVERSION.update_for(PAGE, str).document.hash
    assert CONVERSION.update_for(replace(PAGE, known_hash=known), str).split is None


def test_a_page_whose_process_is_killed_is_tried_once_more(tmp_path):
    def killed(times):
        tries = tmp_path / f"tries{times}"
        code = f"import os\nprint(file=open({str(tries)!r}, 'a'), flush=True)\n"
        return partial(exec, f"{code}if os.path.getsize({str(tries)!r}) <= {times}: os._exit(9)")

    async def main():
        with closing(converters._Converter()) as converter:
            await converter.submit(killed(1))
            with pytest.raises(ProcessEndedError):
                await converter.submit(killed(5))

    asyncio.run(main())
    assert [len(path.read_text()) for path in sorted(tmp_path.glob("tries*"))] == [2, 2]
