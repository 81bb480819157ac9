"""Small HTTP servers in a thread: an OAuth issuer, and one that only records."""

import json
import time
from http.server import BaseHTTPRequestHandler

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from tests.support.thread_server import ThreadServer


class Recorder(ThreadServer):
    """Answers with `documents[path]` as JSON, and keeps each request's path, headers and body."""

    def __init__(self):
        self.documents, self.requests = {}, []
        recorder = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                recorder.requests.append((self.path, dict(self.headers), body))
                self.send_response(200 if self.path in recorder.documents else 404)
                self.end_headers()
                self.wfile.write(json.dumps(recorder.documents.get(self.path)).encode())

            do_POST = do_GET

            def log_message(self, *_):
                pass

        super().__init__(Handler)


def new_key(algorithm):
    return (
        rsa.generate_private_key(65537, 2048)
        if algorithm == "RS256"
        else ec.generate_private_key(ec.SECP256R1())
    )


class Issuer(Recorder):
    def __init__(self):
        super().__init__()
        self.documents["/.well-known/openid-configuration"] = {"jwks_uri": f"{self.url}/keys"}
        self.publish(rsa="RS256", curve="ES256")

    def publish(self, **algorithms):
        """Replace the keys, by id."""
        self._keys = {name: (algorithm, new_key(algorithm)) for name, algorithm in algorithms.items()}
        public = [
            jwt.get_algorithm_by_name(algorithm).to_jwk(key.public_key(), as_dict=True) | {"kid": name}
            for name, (algorithm, key) in self._keys.items()
        ]
        self.documents["/keys"] = {"keys": public}

    def token(self, audience, key_id="rsa", signed_with=None, **claims):
        """A claim of None is left out."""
        usual = {
            "iss": self.url,
            "aud": audience,
            "sub": "lin",
            "exp": time.time() + 3600,
            "scope": "hub:read",
        }
        algorithm, key = signed_with or self._keys[key_id]
        payload = {name: value for name, value in (usual | claims).items() if value is not None}
        return jwt.encode(payload, key, algorithm, headers={"kid": key_id})
