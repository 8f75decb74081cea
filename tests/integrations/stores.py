"""Stores on loopback, as fixtures. Import those that you use, and the servers that they need.

`s3_bucket` and `gcs_bucket` are the URL of an empty folder. While one is in use, this process and
any that it starts are set up for that store.
"""

import contextlib
import hashlib
import http.server
import json
import os
import re
import socket
import struct
import subprocess
import sys
import threading
import time
import urllib.parse
import uuid
from pathlib import Path

import pytest

# Without these the clients ask a cloud's metadata address, and gcsfs asks Google about buckets.
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    NO_GCE_CHECK="true",
    GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT="false",
)

WEED = Path(__file__).parents[2] / ".venv" / "seaweedfs" / "bin" / "weed"
S3_KEY, S3_SECRET = "feedline-test-key", "feedline-test-secret"


def free_ports(count):
    with contextlib.ExitStack() as stack:
        probes = [stack.enter_context(socket.socket()) for _ in range(count)]
        for probe in probes:
            probe.bind(("127.0.0.1", 0))
        return [probe.getsockname()[1] for probe in probes]


@contextlib.contextmanager
def _running(command, folder, port, **environment):
    """A server, once it listens."""
    log = folder / "server.log"
    with log.open("w") as out:
        process = subprocess.Popen(
            command, stdout=out, stderr=out, cwd=folder, env=os.environ | environment
        )
    try:
        give_up = time.monotonic() + 60
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            assert process.poll() is None and time.monotonic() < give_up, log.read_text()
            time.sleep(0.05)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def configured(scheme, **options):
    """fsspec's settings for a scheme, here and in new processes."""
    import fsspec

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(fsspec.config.conf, scheme, options)
        patch.setenv(f"FSSPEC_{scheme.upper()}", json.dumps(options))
        yield


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    """The options for s3fs of a SeaweedFS that has the bucket "data"."""
    if not WEED.exists():
        pytest.skip("no S3 server: scripts/seaweedfs.sh installs one, with micromamba")
    import s3fs

    folder = tmp_path_factory.mktemp("seaweedfs")
    login = {"accessKey": S3_KEY, "secretKey": S3_SECRET}
    user = {"name": "test", "credentials": [login], "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
    names = [
        f"{part}.port{kind}"
        for part in ("s3", "master", "volume", "filer")
        for kind in ("", ".grpc")
    ]
    ports = free_ports(len(names))
    command = [
        *(WEED, "-logtostderr", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
        *("-master.telemetry=false", "-master.telemetry.url=", "-master.peers=none"),
        *("-master.volumeSizeLimitMB=256", "-volume.max=64", "-volume.minFreeSpace=0"),
        *("-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"),
        *("-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"),
        *(f"-{name}={port}" for name, port in zip(names, ports, strict=True)),
    ]
    # A master that has just started waits 15 s before it makes a second volume.
    with _running(command, folder, ports[0], WEED_MASTER_VOLUME_GROWTH_COPY_1="1") as endpoint:
        options = {"endpoint_url": endpoint, "key": S3_KEY, "secret": S3_SECRET}
        s3fs.S3FileSystem(**options).mkdir("data")
        yield options


@pytest.fixture
def s3_bucket(s3_server):
    with configured("s3", **s3_server):
        yield f"s3://data/{uuid.uuid4().hex}"


@pytest.fixture(scope="session")
def gcs_server(tmp_path_factory):
    """The options for gcsfs of an emulator that has the bucket "data"."""
    (port,) = free_ports(1)
    command = [sys.executable, "-m", "gcp_storage_emulator", "start", "--host=127.0.0.1"]
    command += [f"--port={port}", "--in-memory", "--default-bucket=data", "--quiet"]
    with _running(command, tmp_path_factory.mktemp("gcs"), port) as endpoint:
        yield {"endpoint_url": endpoint, "token": "anon", "project": "test"}


@pytest.fixture
def gcs_bucket(gcs_server):
    with configured("gs", **gcs_server), configured("gcs", **gcs_server):
        yield f"gs://data/{uuid.uuid4().hex}"


class FaultyServer(http.server.ThreadingHTTPServer):
    """Serves `objects`, a dict from path to bytes, with ranges and ETags.

    Each request takes the next of `faults`, and then `lasting_fault`: None, a status, or "reset" or
    "stall", which come after half of the body. `requests` has the target and the range of each.
    """

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _FaultyHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.objects, self.faults, self.requests, self.logins = {}, [], [], set()
        self.lasting_fault = None
        self.tag_header, self.takes_ranges = "ETag", True
        self.before_answer = lambda start: None
        self.is_stalling, self.has_hung_up = threading.Event(), threading.Event()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(request, client_address)


class _FaultyHandler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def start_answer(self, status, size, headers=()):
        self.send_response(status)
        for name, value in [("Content-Length", size), *headers]:
            self.send_header(name, str(value))
        self.end_headers()

    def do_GET(self):
        server = self.server
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        start, end = (int(wanted[1]), int(wanted[2]) + 1) if wanted else (0, None)
        server.requests.append((self.path, start, end))
        server.logins.add(self.headers.get("Authorization"))
        server.before_answer(start)
        fault = server.faults.pop(0) if server.faults else server.lasting_fault
        body = server.objects.get(urllib.parse.unquote(self.path.partition("?")[0]))
        if isinstance(fault, int) or body is None:
            self.start_answer(fault or 404, 0)
            return
        tag = f'"{hashlib.md5(body).hexdigest()}"'
        headers = [(server.tag_header, tag)] if server.tag_header else []
        status, size = 200, len(body)
        if wanted and server.takes_ranges:
            body = body[start:end]
            status, span = (206, f"{start}-{start + len(body) - 1}") if body else (416, "*")
            headers.append(("Content-Range", f"bytes {span}/{size}"))
        self.start_answer(status, len(body), headers)
        self.wfile.write(body[: len(body) // 2] if fault else body)
        if fault == "stall":
            server.is_stalling.set()
            with contextlib.suppress(ConnectionError):
                self.connection.recv(1)
            server.has_hung_up.set()
        elif fault == "reset":
            time.sleep(0.05)  # A reset also discards what the client has not yet read.
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.rfile.close()
            self.connection.close()
        self.close_connection = bool(fault)


@pytest.fixture
def faulty_server():
    with FaultyServer() as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()
