"""Serves the current folder on loopback for fetch.bats, also as a proxy.

It prints its port, and then each request. A first folder in the path picks a behaviour: /moved/
redirects, /local/ redirects to a file, /cut/ stops halfway, and /held/ waits halfway until there is
a file named "go".
"""

import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        print(self.path, flush=True)
        path = Path(urlsplit(self.path).path)
        behaviour, file = path.parent.name, Path(path.name)
        if not file.exists():
            self.send_error(404)
        elif behaviour in ("moved", "local"):
            self.send_response(302)
            place = f"/{file}" if behaviour == "moved" else file.resolve().as_uri()
            self.send_header("Location", place)
            self.end_headers()
        else:
            self.send_file(file.read_bytes(), behaviour)

    def send_file(self, data: bytes, behaviour: str) -> None:
        self.send_response(200)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data[: len(data) // 2])
        while behaviour == "held" and not Path("go").exists():
            time.sleep(0.02)
        if behaviour != "cut":
            self.wfile.write(data[len(data) // 2 :])


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
