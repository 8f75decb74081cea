"""Settings that keep Ray from contacting anything but this machine."""

import contextlib
import http.server
import tempfile
import threading
from pathlib import Path


@contextlib.contextmanager
def ray_environment():
    """The variables to set, and a list that gets any usage report. No other cluster is found."""
    reports = []

    class Collector(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            reports.append(self.path)
            self.send_response_only(200)
            self.end_headers()

    # The folder's path must be short, since Ray keeps sockets in it.
    with (
        http.server.HTTPServer(("127.0.0.1", 0), Collector) as server,
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        settings = {
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": f"http://127.0.0.1:{server.server_port}/",
        }
        try:
            yield settings, reports
        finally:
            server.shutdown()
