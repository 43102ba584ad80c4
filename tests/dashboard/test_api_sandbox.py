"""What a policy that is sent to `serve` can reach, and what `serve` shows of a policy's file."""

import json

import pytest

from crawlpolicy.operations.redaction import redact_unchecked
from crawlpolicy.policy.source.sandbox import MARK
from tests.support import kind, page

NOWHERE = "http://127.0.0.1:9/"


def text_of(url=NOWHERE, **sections):
    return json.dumps({"seeds": [kind("static_list", urls=[url])], **sections}, indent=2)


def naming(path):
    """A policy for each key that takes a path."""
    return (
        text_of(seeds=[kind("static_list", file=f"{path}/urls.txt")]),
        text_of(sync={"dir": f"{path}/documents"}),
        text_of(breaker={"load": {"limit": 2, "source": f"{path}/load"}}),
    )


def test_a_path_must_stay_in_the_folder(project, start_serve):
    for folder in ("own/inside", "outside", "own-too"):
        project.write(f"{folder}/urls.txt", f"{NOWHERE}private-list\n")
        project.write(f"{folder}/load", "0.1")
    (project.folder / "own/link").symlink_to(project.folder / "outside")
    project.env["HOME"] = str(project.folder / "outside")
    served = start_serve("--policies", "own")
    for path in ("../outside", project.folder / "outside", "link", "~", "../own-too"):
        for text in naming(path):
            tried = served.post("/api/policies/a.yaml/test", json={"text": text, "url": NOWHERE})
            for response in (served.save("a.yaml", text), tried):
                assert response.status_code == 422, text
                assert "outside the policies' folder" in response.json()["error"]
                assert "private-list" not in response.text
    assert not (project.folder / "own/a.yaml").exists()
    for text in naming("inside"):
        assert served.save("a.yaml", text).status_code == 200, text


def test_a_link_made_after_saving_is_not_written_through(project, serve, start_serve):
    site = serve({"/": page(body="<p>Words</p>")})
    served = start_serve("--policies", "own")
    assert served.save("shop.yaml", text_of(site.url(), sync={"dir": "out"})).status_code == 200
    # Now that serve has found it sound, only the run's own process can notice.
    assert served.get("/api/policies").json()[0]["problems"] == []
    outside = project.write("outside/kept", "").parent
    (project.folder / "own/out").symlink_to(outside)
    assert "outside the policies' folder" in served.ended(served.start_run())["reason"]
    assert ([path.name for path in outside.iterdir()], site.hits) == (["kept"], [])


def test_documents_do_not_leave_through_a_link_below_their_folder(project, serve, start_serve):
    site = serve({"/": page("/deep/a", body="<p>Home</p>"), "/deep/a": page(body="<p>Words</p>")})
    served = start_serve("--policies", "own")
    served.save("shop.yaml", text_of(site.url(), sync={"dir": "out"}))
    served.ended(served.start_run())
    [file] = (project.folder / "own/out").rglob("a*.md")
    outside = file.parent.rename(project.folder / "outside")
    file.parent.symlink_to(outside)
    site.routes["/deep/a"] = page(body="<p>Other</p>")
    served.ended(served.start_run())
    served.post("/api/documents/clear?policy=shop")
    assert "Words" in (outside / file.name).read_text()


def test_a_saved_policy_cannot_name_a_program(served):
    text = text_of(fetch={"render": {"urls": ["."], "executable": "/bin/true"}})
    for attempt in (text, f"{text}\n{MARK}\n", f"{text}\n# {MARK[:9]}{MARK}{MARK[9:]}\n"):
        assert "cannot name a program" in served.save("a.yaml", attempt).json()["error"]


def test_a_saved_policy_gets_only_the_variables_that_serve_was_given(project, serve, start_serve):
    project.env |= {"SECRET": "not-for-policies", "SHARED": "from-env"}
    site = serve({"/": page()})
    served = start_serve("-a", f"site={site.url()}", "--env", "SHARED")
    refused = served.save("shop.yaml", text_of(NOWHERE + "${HOME}"))
    assert (refused.status_code, refused.json()["problems"][0]["at"]) == (422, "shop.yaml:7")
    assert "HOME is not set" in refused.json()["error"]
    text = text_of("${site}", fetch={"headers": {"X-Seen": "${SECRET:-x} ${SHARED}"}})
    assert served.save("shop.yaml", text).status_code == 200
    assert served.ended(served.start_run())["status"] == "completed"
    project.crawl("-a", f"site={site.url()}", "-a", "SHARED=by-hand")
    assert [hit.headers["X-Seen"] for hit in site.hits_on("/")] == ["x from-env", "x by-hand"]


def test_a_name_is_never_taken_for_a_path(project, start_serve):
    outside = project.policy(NOWHERE)
    served = start_serve("--policies", "own")
    for name in (str(outside), "shop.yaml", "../shop.yaml", "shop", "prod", text_of()):
        for path in ("/api/runs", "/api/map/refresh"):
            assert served.post(path, params={"policy": name}).status_code == 404, name
    for file in ("..%2Fshop.yaml", "..%5Cshop.yaml", ".hidden.yaml", "a.py", "a%00.yaml"):
        assert served.save(file, text_of()).status_code in (400, 404), file
        assert served.get(f"/api/policies/{file}").status_code in (400, 404), file
    assert not (project.folder / "own").exists()
    assert served.get("/api/runs").json()["items"] == []


def test_a_files_credential_is_neither_shown_nor_overwritten(served, project):
    start = f"seeds: [{{kind: static_list, params: {{urls: '{NOWHERE}'}}}}]\n"
    role = "simulation:\n  roles:\n    - name: r\n      cookies:\n        sid: hunter2-hunter2\n"
    for fault in ("", "unknown: 1\n", "broken: [\n"):
        file = project.write("shop.yaml", start + fault + role)
        shown = served.get("/api/policies/shop.yaml").json()
        assert shown == {
            "text": (start + fault + role).replace("hunter2-hunter2", '"***"'),
            "is_editable": False,
        }
        assert "hunter2" not in served.get("/api/policies").text
        assert served.save("shop.yaml", shown["text"]).status_code == 409
        assert "hunter2" in file.read_text()


@pytest.mark.parametrize(
    "text",
    [
        "password: hunter2",
        "basic: {user: a, password: hunter2",
        '{"fetch": {"headers": {"X-Pin": "hunter2"}}}',
        "cookies:\n  a: b\n\n  # note\n  c: hunter2",
        "cookies: {\na: hunter2\n}",
        "cookies:\n\ta: hunter2",
        "password: |\n  hunter2",
        "login:\n  feilds:\n    pin: hunter2",
        "password = hunter2",
        "urls: [https://me:hunter2@example.com/",
        "# token: hunter2",
        "password: ${PASSWORD:-hunter2}",
    ],
)
def test_a_credential_is_hidden_in_text_that_does_not_load(text):
    shown = redact_unchecked(text)
    assert "hunter2" not in shown
    assert shown.count("\n") == text.count("\n")


@pytest.mark.parametrize(
    "text",
    [
        "seeds: [",
        "urls: https://example.com/login?key=1",
        "password: ${PASSWORD}\nname: shop",
        'headers:\n  Authorization: "Bearer ${TOKEN}"\nretries: 2',
    ],
)
def test_text_without_a_credential_stays_whole_so_that_it_can_be_mended(text):
    assert redact_unchecked(text) == text
