"""Serves a folder on loopback, with ranges, and prints its port. It ends when its input does.

usage: slow_store.py FOLDER. The answer for /SECONDS/NAME starts after that many seconds.
"""

import contextlib
import http.server
import os
import re
import sys
import threading
import time


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: object) -> None:
        pass

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        _, seconds, name = self.path.split("/")
        first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
        time.sleep(float(seconds))
        with open(os.path.join(sys.argv[1], name), "rb") as file:
            size = os.fstat(file.fileno()).st_size
            count = min(last + 1, size) - first
            self.send_response(206)
            self.send_header("Content-Range", f"bytes {first}-{first + count - 1}/{size}")
            self.send_header("Content-Length", str(count))
            self.send_header("ETag", '"1"')
            self.end_headers()
            self.connection.sendfile(file, first, count)


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 256


if __name__ == "__main__":
    server = Server(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
    sys.stdin.read()
