"""Commands that crawl nothing, called in this process: that saves a second each."""

import json
import os

import pytest

from crawlpolicy.cli.main import main
from tests.support import kind

SEEDS = [kind("static_list", urls=["https://shop.test/"])]


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """`cli("runs shop", expect=0)` returns what was printed, in a folder that has shop.yaml."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("CRAWLPOLICY_")]:
        monkeypatch.delenv(name)
    filters = [kind("url_labels", deny=[{"type": "draft"}])]
    (tmp_path / "shop.yaml").write_text(json.dumps({"seeds": SEEDS, "filters": filters}))

    def run(words, expect=0):
        monkeypatch.setattr("sys.argv", ["crawlpolicy", *words.split()])
        # Typer puts its own there.
        monkeypatch.setattr("sys.excepthook", None)
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        assert ended.value.code == expect, printed
        return printed

    return run
