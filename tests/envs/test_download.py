import hashlib
import io
import os
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

FILES = {
    "attributes.txt": b"stray",
    "CUB_200_2011/images.txt": b"1 001.Bird/a.jpg\n",
    "CUB_200_2011/images/001.Bird/a.jpg": os.urandom(50_000),
}


def archive(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * server.takes_ranges
        server.starts.append(start)
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(server.content) - start))
        self.end_headers()
        self.wfile.write(server.content[start:][: server.breaks_after])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(emcom, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.content, server.starts = archive(FILES), []
        server.breaks_after, server.takes_ranges = None, True
        url = f"http://127.0.0.1:{server.server_port}/cub.tgz"

        def download(md5=None):
            md5 = md5 or hashlib.md5(server.content).hexdigest()
            return emcom("data", "birds", "--out", "data", "--url", url, "--md5", md5)

        server.download = download
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def is_whole(folder):
    return all((folder / name).read_bytes() == FILES[name] for name in list(FILES)[1:])


@pytest.mark.parametrize("takes_ranges", [True, False])
def test_a_broken_download_goes_on(server, tmp_path, takes_ranges):
    server.breaks_after = 1_000
    assert server.download().refused("run the command again")
    server.breaks_after, server.takes_ranges = None, takes_ranges
    assert server.download().code == 0 and is_whole(tmp_path / "data")
    assert server.starts == [0, 1000, 2000, 3000, 4000, 5000 * takes_ranges]
    assert server.download().code == 0 and len(server.starts) == 6


def test_a_wrong_checksum_leaves_nothing(server, tmp_path):
    assert server.download(md5="0" * 32).refused("md5")
    assert not list((tmp_path / "data").glob("CUB*"))


def test_an_archive_cannot_write_outside_its_folder(server, tmp_path):
    server.content = archive(FILES | {"../../outside.txt": b"x"})
    assert server.download().refused("cannot unpack")
    assert not list(tmp_path.rglob("outside.txt")) and not (tmp_path / "data/CUB_200_2011").exists()
