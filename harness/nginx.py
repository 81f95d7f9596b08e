"""A private nginx with a self-signed certificate, which tests may kill."""

import os
import shutil
import signal
import socket
import ssl
import subprocess
import tempfile
from pathlib import Path

from harness.servers import until

HOST = "epochal.test"
"""A name that is not loopback's, which the tests' browser takes to be 127.0.0.1."""
MAIN = """
daemon off;
pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    scgi_temp_path scgi;
    uwsgi_temp_path uwsgi;
    include site.conf;
}
"""


def find_nginx():
    # Debian keeps it off an ordinary user's PATH.
    return shutil.which("openssl") and (shutil.which("nginx") or shutil.which("/usr/sbin/nginx"))


class Nginx:
    """Its `folder` holds `cert.pem` and `key.pem`. Relative paths in a site start there."""

    def __enter__(self):
        self.folder, self.process = Path(tempfile.mkdtemp(prefix="epochal-nginx-")), None
        self.folder.chmod(0o755)  # Started by root, its workers run as nobody.
        self.certificate = self.folder / "cert.pem"
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "
            f"-subj /CN={HOST} -addext subjectAltName=DNS:{HOST},IP:127.0.0.1 "
            "-keyout key.pem -out cert.pem"
        )
        subprocess.run(command.split(), cwd=self.folder, check=True, capture_output=True)
        self.trust = ssl.create_default_context(cafile=self.certificate)
        (self.folder / "nginx.conf").write_text(MAIN)
        return self

    def __exit__(self, *_):
        if self.process:
            self.crash()
        shutil.rmtree(self.folder)

    def serve(self, site, port):
        """Run the text `site`, which listens on `port` among others."""
        (self.folder / "site.conf").write_text(site)
        self.port = port
        self.start()

    def start(self):
        command = [find_nginx(), "-p", self.folder, "-c", "nginx.conf", "-e", "error.log"]
        self.process = subprocess.Popen(command, process_group=0)
        until(self._listens)

    def crash(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            until(lambda: not self._is_port_open())

    def _listens(self):
        assert self.process.poll() is None, (self.folder / "error.log").read_text()
        return self._is_port_open()

    def _is_port_open(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
