"""As much of the Hugging Face hub as its client needs to download a model, served on loopback from folders."""

import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class Hub(ThreadingHTTPServer):
    """`models` maps a name to the folders of its revisions, oldest first."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Request)
        self.models, self.gated, self.is_down, self.asked = {}, set(), False, []
        self.url = f"http://127.0.0.1:{self.server_port}"


def commit_of(folder):
    return hashlib.sha1(bytes(folder)).hexdigest()


class _Request(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, urlsplit(self.path).path
        hub.asked.append(path)
        found = re.fullmatch(r"(?:/api/models)?/([^/]+/[^/]+)(?:/(?:revision|resolve)/([^/]+))?/?(.*)", path)
        if hub.is_down:
            return self.answer(500)
        if not found or found[1] not in hub.models:
            return self.answer(403)
        name, revision, file = found.groups()
        folders = {commit_of(each): each for each in hub.models[name]} | {"main": hub.models[name][-1]}
        if not (folder := folders.get(revision or "main")):
            return self.answer(404, {"X-Error-Code": "RevisionNotFound"})
        if not file:
            files = [{"rfilename": str(each.relative_to(folder))} for each in folder.rglob("*") if each.is_file()]
            return self.answer(200, {}, json.dumps({"id": name, "sha": commit_of(folder), "siblings": files}).encode())
        if name in hub.gated:
            return self.answer(401, {"X-Error-Code": "GatedRepo"})
        content = (folder / file).read_bytes()
        return self.answer(
            200, {"X-Repo-Commit": commit_of(folder), "ETag": hashlib.sha256(content).hexdigest()}, content
        )

    do_HEAD = do_GET

    def answer(self, status, headers=(), body=b""):
        self.send_response(status)
        for name, value in {**dict(headers), "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass
