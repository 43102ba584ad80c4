"""An S3 server and a webhook's receiver on loopback, either of which can be made to fail."""

import hmac
import json
from base64 import b64decode, b64encode
from threading import Thread
from uuid import uuid4

from werkzeug import Request, Response
from werkzeug.serving import make_server

KEY = b"0123456789abcdef0123456789abcdef"
SECRET = f"whsec_{b64encode(KEY).decode()}"


class _Server:
    def __init__(self):
        self.failures = iter(())
        """For each request to come: "before" or "after" it takes effect, or None."""
        self._server = make_server("127.0.0.1", 0, self._answer, threaded=True)
        self.url = f"http://127.0.0.1:{self._server.port}"
        Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def _answer(self, environ, start_response):
        failure = next(self.failures, None)
        if failure is None:
            return self.app(environ, start_response)
        if failure == "after":
            list(self.app(environ, lambda *_: None))
        return Response(status=503)(environ, start_response)

    def close(self):
        self._server.shutdown()


class Reader:
    """Applies the feed as its manual says."""

    def __init__(self):
        self.cursor, self.files, self.chunks = None, {}, {}

    def apply(self, event):
        self.cursor = event["cursor"]
        if event["change"] == "removed":
            self.files.pop(event["url"], None)
        else:
            encoded = event["content_base64"]
            content = b64decode(encoded) if encoded else event["content"].encode()
            self.files[event["url"]] = event["path"], content
        for id_ in event["removed_chunks"]:
            self.chunks.pop(id_, None)
        self.chunks |= {chunk["id"]: chunk["hash"] for chunk in event["chunks"]}


class Receiver(_Server):
    def __init__(self):
        super().__init__()
        self.reader = Reader()
        params = {"url": f"{self.url}/hook", "secret": SECRET}
        self.entry = {"kind": "webhook", "params": params}

    def app(self, environ, start_response):
        request = Request(environ)
        headers, body = request.headers, request.get_data()
        signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
        signature = b64encode(hmac.digest(KEY, signed, "sha256")).decode()
        if is_signed := headers["webhook-signature"] == f"v1,{signature}":
            self.reader.apply(json.loads(body))
        return Response(status=204 if is_signed else 401)(environ, start_response)


class Bucket(_Server):
    """Its keys are always given, so that no client looks for the machine's."""

    def __init__(self):
        from moto.server import create_backend_app

        super().__init__()
        self.app, self._name = create_backend_app("s3"), uuid4().hex
        assert self.app.test_client().put(f"/{self._name}").status_code == 200
        self._keys = {"access_key_id": "test-key-id", "secret_access_key": "test-key-secret"}
        params = {"url": f"s3://{self._name}/kb", "endpoint": self.url, **self._keys}
        self.entry = {"kind": "s3", "params": params}

    def files(self):
        from obstore.store import S3Store

        options = {"endpoint": self.url, "client_options": {"allow_http": True}}
        store = S3Store(self._name, prefix="kb", **options, **self._keys)
        paths = [each["path"] for each in store.list().collect()]
        return {path: bytes(store.get(path).bytes()) for path in paths}
