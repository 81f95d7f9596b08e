"""Downloads, against a mirror that each test runs on the loopback address."""

import gzip
import hashlib
import struct
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from epochal.data.images.idx import FILES, Source, load_idx
from epochal.errors import Invalid

RANDOM = np.random.default_rng(0)
PARTS = [
    RANDOM.integers(256, size=shape, dtype=np.uint8) for shape in [(30, 4, 5), 30, (9, 4, 5), 9]
]
CONTENT = {
    name: struct.pack(f">{1 + part.ndim}I", 0x800 + part.ndim, *part.shape) + part.tobytes()
    for name, part in zip(FILES, PARTS, strict=True)
}


class Mirror(BaseHTTPRequestHandler):
    """The first part of the path says how to behave."""

    def do_GET(self):
        self.server.requests.append(self.path)
        _, behaviour, name = self.path.split("/")
        content = CONTENT[name.removesuffix(".gz")]
        whole = gzip.compress(content)
        body = {
            "short": whole[:-20],
            "dropped": whole[:-20],
            "altered": gzip.compress(content[:-1] + bytes([content[-1] ^ 1])),
            "page": b"<html>Sign in to use this network</html>",
            "endless": whole + bytes(200_000),
        }.get(behaviour, whole)
        self.send_response(403 if behaviour == "forbidden" else 200)
        self.send_header("Content-Length", len(whole if behaviour == "dropped" else body))
        if behaviour == "labelled":
            self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def source(mirror, *behaviours):
    urls = tuple(f"http://127.0.0.1:{mirror.server_port}/{behaviour}/" for behaviour in behaviours)
    digests = tuple(hashlib.sha256(content).hexdigest() for content in CONTENT.values())
    return Source("tiny", urls, digests, train_rows=30, test_rows=9, shape=(4, 5))


def assert_loads(source, folder):
    images, labels = load_idx(source, folder / "data", folder / "cache")
    np.testing.assert_array_equal(images, np.concatenate(PARTS[::2]))
    np.testing.assert_array_equal(labels, np.concatenate(PARTS[1::2]))


def stored(folder):
    return sorted(
        path.name for path in folder.rglob("*") if path.is_file() and path.name != ".lock"
    )


@pytest.mark.parametrize("behaviour", ["good", "labelled"])
def test_files_are_downloaded_once(mirror, tmp_path, behaviour):
    assert_loads(source(mirror, behaviour), tmp_path)
    assert_loads(source(mirror, behaviour), tmp_path)
    assert len(mirror.requests) == 4
    assert stored(tmp_path / "data") == sorted(FILES)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("forbidden", "403"),
        ("short", "ended before"),
        ("dropped", "ended before"),
        ("altered", "SHA-256"),
        ("page", "Not a gzipped file"),
        ("endless", "longer than"),
    ],
)
def test_a_bad_mirror_is_passed_over_and_nothing_bad_is_kept(mirror, tmp_path, fault, cause):
    with pytest.raises(Invalid, match=cause) as refusal:
        assert_loads(source(mirror, fault), tmp_path)
    assert str(tmp_path / "data" / "tiny") in str(refusal.value)
    assert stored(tmp_path) == []
    assert_loads(source(mirror, fault, "good"), tmp_path)


def test_the_cache_serves_when_the_data_folder_cannot_be_written(mirror, tmp_path):
    (tmp_path / "data").write_text("A file, since even a read-only folder lets root write.")
    assert_loads(source(mirror, "good"), tmp_path)
    assert_loads(source(mirror), tmp_path)
    assert stored(tmp_path / "cache") == sorted(FILES)


@pytest.mark.parametrize("separator", ["-", "."])
@pytest.mark.parametrize(("suffix", "pack"), [("", bytes), (".gz", gzip.compress)])
def test_files_in_the_data_folder_are_used(mirror, tmp_path, separator, suffix, pack):
    (tmp_path / "data/tiny").mkdir(parents=True)
    for name, content in CONTENT.items():
        spelling = name.replace("-idx", f"{separator}idx") + suffix
        (tmp_path / "data/tiny" / spelling).write_bytes(pack(content))
    assert_loads(source(mirror, "good"), tmp_path)
    assert mirror.requests == []


def test_a_damaged_file_in_the_data_folder_is_named_and_left_alone(mirror, tmp_path):
    (tmp_path / "data/tiny").mkdir(parents=True)
    damaged = tmp_path / "data/tiny" / FILES[0]
    damaged.write_bytes(CONTENT[FILES[0]][:100])
    with pytest.raises(Invalid, match=f"{FILES[0]} cannot be used: it is cut short"):
        assert_loads(source(mirror, "good"), tmp_path)
    assert damaged.stat().st_size == 100


def test_processes_starting_together_share_one_download(mirror, tmp_path):
    script = f"""
from pathlib import Path
from epochal.data.images.idx import Source, load_idx
print("ready", flush=True)
input()
print(load_idx({source(mirror, "good")!r}, Path("data"), Path("cache"))[1].sum())
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": tmp_path}
    processes = [subprocess.Popen([sys.executable, "-c", script], **pipes) for _ in range(2)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        print(file=process.stdin, flush=True)
    sums = [int(process.communicate()[0]) for process in processes]
    assert sums == [PARTS[1].sum() + PARTS[3].sum()] * 2
    assert len(mirror.requests) == 4
