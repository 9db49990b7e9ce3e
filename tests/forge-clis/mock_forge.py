"""Runs the real `gh` or `glab` once, against a mock of its host.

    unshare --net python3 mock_forge.py FOLDER PROGRAM ARGUMENT...

It must be started in a network namespace of its own. The mock is the program's HTTPS proxy on the
loopback interface, and answers for every host itself. FOLDER holds `state.json` (see
`mock_state.py`), and `key.pem` and `certificate.pem`. Each request is added to `requests.jsonl`.
"""

import fcntl
import json
import os
import socket
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import mock_github
import mock_gitlab
from mock_state import Failure, State

FOLDER = Path(sys.argv[1])
TOKEN = "dummy"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_CONNECT(self) -> None:
        self.send_response(200)
        self.end_headers()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(FOLDER / "certificate.pem", FOLDER / "key.pem")
        Handler(context.wrap_socket(self.connection, server_side=True), self.client_address, self.server)
        self.close_connection = True

    def read_body(self) -> bytes:
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def answer(self) -> None:
        host, url, body = self.headers["Host"], urlsplit(self.path), json.loads(self.read_body() or "{}")
        path, query, status, headers = url.path.lstrip("/"), dict(parse_qsl(url.query)), 200, {}
        with open(FOLDER / "requests.jsonl", "a") as log:
            fcntl.flock(log, fcntl.LOCK_EX)
            print(json.dumps({"method": self.command, "host": host, "path": path, "body": body}), file=log)
            state = State(FOLDER / "state.json")
            serve = mock_gitlab.serve if path.startswith("api/v4/") else mock_github.serve
            try:
                if state.data.get("down"):
                    raise Failure(state.data["down"], "The host is down")
                value: Any = serve(state, host, self.command, path, query, body)
                state.save()
            except Failure as failure:
                status, value = failure.args[0], {"message": failure.args[1]}
        if isinstance(value, list):
            page = int(query.get("page", 1))
            if page * state.page < len(value):
                headers["Link"] = f'<https://{host}/{path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
            value = value[(page - 1) * state.page : page * state.page]
        is_text = isinstance(value, str)
        content = (value if is_text else json.dumps(value)).encode()
        headers["Content-Type"] = "text/plain" if is_text else "application/json; charset=utf-8"
        self.send_response(status)
        for name, text in (headers | {"Content-Length": str(len(content)), "X-OAuth-Scopes": "repo, read:org"}).items():
            self.send_header(name, text)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = answer

    def log_message(self, format: str, *args: Any) -> None:
        """The program's stderr is the tool's to read."""


class Server(ThreadingHTTPServer):
    def server_bind(self) -> None:
        """The usual one looks up this machine's name."""
        self.socket.bind(self.server_address)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exc_info()[1], OSError):
            super().handle_error(request, client_address)


def main() -> int:
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    if any(name.startswith(("e", "w")) for _, name in socket.if_nameindex()):
        sys.exit("this is no private network namespace")
    server = Server(("127.0.0.1", 8098), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    environment = dict.fromkeys(["GH_TOKEN", "GH_ENTERPRISE_TOKEN", "GITLAB_TOKEN"], TOKEN) | {
        "HTTPS_PROXY": "http://127.0.0.1:8098",
        "SSL_CERT_FILE": str(FOLDER / "certificate.pem"),
        "GH_NO_UPDATE_NOTIFIER": "1",
        "GH_TELEMETRY": "false",
        "GLAB_CHECK_UPDATE": "false",
        "GLAB_SEND_TELEMETRY": "false",
    }
    return subprocess.run(sys.argv[2:], env=os.environ | environment, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
