"""The folder of policies."""

from crawlpolicy.runs.policy_folder import PolicyFolder


def test_of_two_files_with_one_name_the_second_is_faulty(tmp_path):
    for name in "a.yaml", "b.yaml":
        (tmp_path / name).write_text("name: shop\nseeds: {kind: sitemap, params: {urls: a.test}}\n")

    first, second = PolicyFolder(tmp_path, {}).files()
    assert (first.policy.name, second.policy) == ("shop", None)
    assert str(second.problems[0]) == 'b.yaml:1: a.yaml has the name "shop" too; rename one'
