"""An operator's webhook, which checks each request with the reference library."""

import base64
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook

SECRET = "whsec_" + base64.b64encode(b"known to sender and receiver").decode()
TOKEN = "token-in-the-address"


class Receiver(ThreadingHTTPServer):
    """`answer` is given each request, with its `event`, and returns a status or replies itself."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Request)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' * bool(tls)}://127.0.0.1:{self.server_port}/hook?key={TOKEN}"
        self.settings = {"webhook_url": self.url, "webhook_secret": SECRET}
        self.answer = lambda request: 204
        self.requests, self.accepted = [], []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def events(self):
        """Those accepted, each once."""
        return list({event["id"]: event for event in self.accepted[:]}.values())

    def about(self, subject):
        """The events about an id or an alias."""
        return [e for e in self.events if e["data"].get("id", e["data"]["name"]) == subject]


class _Request(BaseHTTPRequestHandler):
    def do_POST(self):
        length = int(self.headers["content-length"])
        if len(body := self.rfile.read(length)) < length:
            return  # Its sender has been killed.
        payload = Webhook(SECRET).verify(body, dict(self.headers))
        self.event = {"id": self.headers["webhook-id"], **payload}
        self.server.requests.append(self)
        with suppress(ConnectionError):
            if status := self.server.answer(self):
                if status < 300:
                    self.server.accepted.append(self.event)
                self.send_response(status)
                self.send_header("location", "/elsewhere")
                self.end_headers()

    def log_message(self, *_):
        pass
