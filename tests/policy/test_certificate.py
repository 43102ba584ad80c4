"""A client certificate's files are checked when the policy is loaded."""

import json
import ssl

import pytest
from cryptography.hazmat.primitives import serialization as formats
from cryptography.hazmat.primitives.asymmetric import ed25519

from crawlpolicy.policy.errors import PolicyError
from crawlpolicy.policy.loading import parse_policy
from crawlpolicy.policy.source.sandbox import with_mark


@pytest.fixture
def folder(authority):
    (cert, key), folder = authority.write("me"), authority.certificate.parent
    authority.write("other")
    pem = formats.Encoding.PEM, formats.PrivateFormat.PKCS8
    secret = formats.load_pem_private_key(key.read_bytes(), None)
    files = {
        "locked.key": secret.private_bytes(*pem, formats.BestAvailableEncryption(b"x")),
        "ed.key": ed25519.Ed25519PrivateKey.generate().private_bytes(*pem, formats.NoEncryption()),
        "both.pem": (key.read_bytes() + cert.read_bytes()).replace(b"\n", b"\r\n"),
        "me.der": ssl.PEM_cert_to_DER_cert(cert.read_text()),
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


def load(folder, mark=str, **files):
    text = mark(f"name: a\nfetch:\n  client_certificate: {json.dumps(files)}\n")
    return parse_policy(text, label="a.yaml", path=folder / "a.yaml", need_seeds=False)


@pytest.mark.parametrize("files", [{"cert": "me.pem", "key": "me.key"}, {"cert": "both.pem"}])
def test_the_files_are_found_beside_the_policy(folder, files):
    assert load(folder, with_mark, **files).fetch.client_certificate.cert == files["cert"]


@pytest.mark.parametrize(
    ("cert", "key", "message"),
    [
        ("gone.pem", "me.key", 'cert: "gone.pem" is not a file'),
        ("me.pem", ".", 'key: "." is not a file'),
        ("me.der", "me.key", 'cert: "me.der" holds no PEM certificate'),
        ("me.key", "me.pem", 'cert: "me.key" holds no PEM certificate'),
        ("me.pem", None, 'cert: "me.pem" holds no PEM private key'),
        ("me.pem", "locked.key", 'key: "locked.key" holds an encrypted key'),
        ("me.pem", "other.key", 'key: "other.key" holds a key that is not'),
        ("me.pem", "ed.key", 'key: "ed.key" holds a key that is not'),
    ],
)
def test_a_bad_file_is_named_with_its_fault(folder, cert, key, message):
    with pytest.raises(PolicyError, match=f"a.yaml:3: {message}"):
        load(folder, cert=cert, **({"key": key} if key else {}))


def test_a_sandboxed_policy_reads_no_file_outside_its_folder(folder):
    inner = folder / "policies"
    inner.mkdir()
    (inner / "link.pem").symlink_to(folder / "both.pem")
    (inner / "me.pem").write_bytes((folder / "me.pem").read_bytes())
    for files in (
        {"cert": "../both.pem"},
        {"cert": "link.pem"},
        {"cert": "me.pem", "key": str(folder / "me.key")},
    ):
        load(inner, **files)
        with pytest.raises(PolicyError, match="outside the policies' folder"):
            load(inner, with_mark, **files)
