"""What `epochal serve --demo` does once the service is up."""

import json
import shlex
from contextlib import suppress

from epochal.cli.output import say, show_table
from epochal.cli.remote import remote
from epochal.client import DEFAULT_URL, Client, Unreachable, descriptions
from epochal.errors import EpochalError

ROWS = [[0, 0], [0, 1], [1, 0], [1, 1]]


def show_demo(url: str, has_key: bool) -> None:
    say()
    say("Training a first model, on XOR.", bold=True)
    say("The very first start compiles the kernels, which takes up to half a minute.")
    try:
        with Client(url) as client:
            _wait_until_up(client)
            model = client.train("xor", name="demo", progress=False)
            answers = model.predict(ROWS)
    except EpochalError as error:
        say(f"The demo stopped, and the service goes on: {error}", err=True, fg="red")
        return
    say()
    show_table(*descriptions.answers(["A", "B"], ROWS, answers.raw))
    remote.url = None if url == DEFAULT_URL else url
    key = ' -H "Authorization: Bearer $EPOCHAL_API_KEY"' if has_key else ""
    body = shlex.quote(json.dumps({"inputs": [[0, 1]]}))
    say()
    say(f"Epochal is running. The dashboard is at {url}/", bold=True)
    say("Try these in another terminal. Ctrl-C here stops the service.")
    say()
    say(f"  curl{key} {url}/v1/models/{model.id}/predict -d {body}")
    say(f"  {remote.command('train', 'mnist')}")
    say()


def _wait_until_up(client: Client) -> None:
    while True:
        with suppress(Unreachable):
            client.check_ready()
            return
