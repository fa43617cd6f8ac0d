"""Against a server on loopback."""

import hashlib
import io
import socket
import struct
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from posterior_gan.common import downloads
from posterior_gan.common.downloads import Download, Member, fetch, open_member
from posterior_gan.common.errors import UserError

TEXT = b"some words " * 30_000
with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
    archive.writestr("inner/part.txt", TEXT)
CONTENT = packed.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        asked = int(self.headers.get("Range", "bytes=0-")[6:-1])
        server.starts.append(asked)
        fault = server.faults.pop(0) if server.faults else None
        if isinstance(fault, int):
            return self.send_error(fault)
        if fault == "reset":
            # With no time to linger, closing sends a reset.
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            return self.connection.close()
        start = asked if server.ranges else 0
        self.send_response(404 if "missing" in self.path else 206 if start else 200)
        self.send_header("Content-Length", str(len(CONTENT) - start))
        self.end_headers()
        return self.wfile.write(CONTENT[start : start + 70_000 if fault == "cut" else server.cut])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("POSTERIOR_GAN_DOWNLOADS", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.starts, running.cut, running.ranges = [], None, True
        running.faults, running.waits = [], []
        monkeypatch.setattr(downloads, "time", SimpleNamespace(sleep=running.waits.append))
        url = f"http://127.0.0.1:{running.server_port}/a.zip"
        running.download = Download(url, "a.zip", hashlib.sha256(CONTENT).hexdigest(), "330 kB")
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        yield running
        running.shutdown()


def test_several_runs_at_once_fetch_once_and_say_the_size(server, capsys):
    with ThreadPoolExecutor(3) as pool:
        assert {path.read_bytes() for path in pool.map(fetch, [server.download] * 3)} == {CONTENT}
    assert server.starts == [0]
    assert "330 kB" in capsys.readouterr().err


@pytest.mark.parametrize("ranges", [True, False])
def test_a_broken_download_leaves_no_half_file_and_resumes(server, tmp_path, ranges):
    server.cut, server.ranges = 200_000, ranges
    with pytest.raises(UserError, match="failed"):
        fetch(server.download)
    assert not (tmp_path / "a.zip").exists()
    assert len(server.starts) == 6
    server.cut, server.starts = None, []
    assert fetch(server.download).read_bytes() == CONTENT
    assert server.starts[0] > 100_000


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("fault", ["reset", "cut", 503, 429])
def test_one_fault_does_not_fail_a_download(server, fault, ranges):
    server.faults, server.ranges = [fault], ranges
    assert fetch(server.download).read_bytes() == CONTENT
    assert server.waits == [1]
    assert (server.starts[1] > 0) == (fault == "cut")


def test_a_download_goes_on_for_as_long_as_it_gains(server):
    server.faults = ["cut", "reset", 503] * 4
    assert fetch(server.download).read_bytes() == CONTENT
    assert server.waits == [1, 2, 4] * 4


@pytest.mark.parametrize(("fault", "waits"), [("reset", [1, 2, 4, 8, 16]), (403, [])])
def test_a_download_that_gains_nothing_ends(server, fault, waits):
    server.faults = [fault] * 99
    with pytest.raises(UserError, match="failed"):
        fetch(server.download)
    assert server.waits == waits


@pytest.mark.parametrize("fault", ["missing", "checksum"])
def test_a_failure_gives_the_url_and_the_folder(server, tmp_path, fault):
    download = replace(server.download, url=f"{server.download.url}?{fault}", sha256="0")
    with pytest.raises(UserError) as error:
        fetch(download)
    assert download.url in str(error.value)
    assert f"a.zip in {tmp_path}" in str(error.value)
    assert not list(tmp_path.rglob("a.zip"))


@pytest.mark.parametrize(
    ("loose", "requests"), [(TEXT, 0), (b"another file", 1)], ids=["right", "wrong"]
)
def test_a_loose_member_with_the_right_checksum_saves_the_download(
    server, tmp_path, loose, requests
):
    (tmp_path / "part.txt").write_bytes(loose)
    member = Member(server.download, "inner/part.txt", (hashlib.sha256(TEXT).hexdigest(),))
    with open_member(member) as file:
        assert file.read() == TEXT
    assert len(server.starts) == requests
    assert (tmp_path / "part.txt").read_bytes() == loose


def test_a_wrong_file_in_the_folder_is_neither_used_nor_replaced(server, tmp_path):
    (tmp_path / "a.zip").write_bytes(b"mine")
    with pytest.raises(UserError, match="wrong checksum"):
        fetch(server.download)
    assert (tmp_path / "a.zip").read_bytes() == b"mine"
