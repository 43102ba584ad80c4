"""The folder of policies."""

import os
from stat import S_IMODE

import pytest

from crawlpolicy.policy.errors import PolicyError
from crawlpolicy.runs.policy_folder import PolicyFolder

TEXT = "seeds: {kind: sitemap, params: {urls: a.test}}\n"


def test_of_two_files_with_one_name_the_second_is_faulty(tmp_path):
    for name in "a.yaml", "b.yaml":
        (tmp_path / name).write_text("name: shop\nseeds: {kind: sitemap, params: {urls: a.test}}\n")

    first, second = PolicyFolder(tmp_path, {}).files()
    assert (first.policy.name, second.policy) == ("shop", None)
    assert str(second.problems[0]) == 'b.yaml:1: a.yaml has the name "shop" too; rename one'


@pytest.mark.parametrize("file", ["a.yaml", "z.yaml", "shop.yml"])
def test_saving_refuses_the_name_of_another_file(tmp_path, file):
    (tmp_path / "shop.yaml").write_text(TEXT)

    with pytest.raises(PolicyError, match=f'{file}:2: shop.yaml has the name "shop"'):
        PolicyFolder(tmp_path, {}).save(file, TEXT + "name: shop\n")
    assert [path.name for path in tmp_path.iterdir()] == ["shop.yaml"]


@pytest.mark.parametrize("mode", [0o644, 0o600, 0o664])
def test_saving_keeps_a_symbolic_link_and_the_mode_and_deleting_keeps_its_target(tmp_path, mode):
    real, link = tmp_path / "real.yaml", tmp_path / "policies/shop.yaml"
    real.write_text(TEXT)
    real.chmod(mode)
    link.parent.mkdir()
    link.symlink_to("../real.yaml")
    folder = PolicyFolder(link.parent, {})

    folder.save("shop.yaml", TEXT.replace("a.test", "b.test"))
    assert link.is_symlink()
    assert S_IMODE(real.stat().st_mode) == mode
    folder.delete("shop.yaml")
    assert "b.test" in real.read_text()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["policies", "real.yaml"]


def test_a_new_file_has_the_usual_mode(tmp_path):
    (tmp_path / "usual").touch()
    PolicyFolder(tmp_path, {}).save("shop.yaml", TEXT)

    assert (tmp_path / "shop.yaml").stat().st_mode == (tmp_path / "usual").stat().st_mode


def test_a_file_with_an_unusable_name_is_reported_once(tmp_path, caplog):
    (tmp_path / os.fsdecode(b"caf\xe9.yaml")).write_text(TEXT)
    folder = PolicyFolder(tmp_path, {})

    assert folder.files() == folder.files() == []
    [message] = caplog.messages
    assert 'caf\\udce9.yaml" is left out' in message
