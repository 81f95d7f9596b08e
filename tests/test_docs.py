"""Runs the `sh` and `python` examples of README.md and docs/*.md against a real service.

A page's blocks run in order, in a folder that holds `sales.csv`, `new.csv`, `digit.png` and
`photos/` (see samples.py). The service has the dataset `sales` and the aliases `churn`, `xor` and
`digits`, and its address replaces 127.0.0.1:8000. A failing command or an HTTP error in curl fails
the page.

A block that cannot run here, such as an install or a job of minutes, has this line directly
above its fence. Readers of the rendered page do not see it.

    <!-- not run: the reason -->
"""

import json
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from epochal import Client
from harness.stack import ENDED, open_stack
from tests.samples import write_samples

ROOT = Path(__file__).parents[1]
FENCE = re.compile(
    r"^(?P<excuse> *<!-- not run: .+ -->\n)?(?P<indent> *)```(?P<language>\w*)\n"
    r"(?P<code>(?:.*\n)*?)(?P=indent)```$",
    re.MULTILINE,
)
LANGUAGES = {"sh": "sh", "bash": "sh", "shell": "sh", "python": "python", "py": "python"}
DEFAULT_ADDRESS = re.compile(r"(127\.0\.0\.1|localhost):8000")
# These would reach past the test's own service and folder.
OUTSIDE = re.compile(
    r"https?://(?!(127\.0\.0\.1|localhost):8000)|EPOCHAL_(URL|HOME|DATABASE_URL|BROKER_URL)="
    r"|epochal (serve|worker)|^ *(make|docker|git|uv|sudo) |pip install|-m benchmarks",
    re.MULTILINE,
)


def examples(text, page="page"):
    return [
        (
            f"{page}:{text.count(chr(10), 0, block.start()) + 1}",
            LANGUAGES[block["language"]],
            textwrap.dedent(block["code"]),
        )
        for block in FENCE.finditer(text)
        if block["language"] in LANGUAGES and not block["excuse"]
    ]


PAGES = {
    path.name: blocks
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (blocks := examples(path.read_text(), path.name))
}


@pytest.fixture(scope="module")
def stack():
    with open_stack() as stack:
        stack.serve(workers=2)
        yield stack


@pytest.fixture
def client(stack, tmp_path):
    """The service as each page finds it. What a page adds under a name goes again."""
    write_samples(tmp_path)
    (tmp_path / ".venv").symlink_to(sys.prefix)
    with Client(stack.url) as client:
        client.upload(tmp_path / "sales.csv", name="sales")
        client.train("sales", target="churn", alias="churn", training={"epochs": 20})
        client.train("xor", alias="xor")
        yield client
        for kind in ("sweeps", "jobs", "scorings", "evaluations"):
            for work in stack.api.items(f"/v1/{kind}"):
                if work["status"] not in ENDED:
                    stack.api.post(f"/v1/{kind}/{work['id']}/cancel")
        for alias in client.aliases():
            client.delete_alias(alias.name)
        for dataset in client.datasets():
            dataset.delete()


def run(blocks, stack, folder):
    local = [(*head, DEFAULT_ADDRESS.sub(f"127.0.0.1:{stack.port}", c)) for *head, c in blocks]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        [sys.executable, Path(__file__).with_name("run_blocks.py")],
        input=json.dumps(local),
        cwd=folder,
        env=stack.env | {"PATH": path, "no_proxy": "*"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_examples_run(page, request, stack, client, tmp_path):
    for where, _, code in PAGES[page]:
        assert not OUTSIDE.search(code), f"{where} needs a `<!-- not run: reason -->` line"
    if any(re.search("mnist|digits", code) for *_, code in PAGES[page]):
        request.getfixturevalue("data_dir")
        client.train("mnist", samples_per_class=300, model={"hidden": [64]}, alias="digits")
    outcome = run(PAGES[page], stack, tmp_path)
    assert outcome.returncode == 0, outcome.stdout[max(0, outcome.stdout.rfind("--- ")) :][-3000:]


@pytest.mark.parametrize(
    ("language", "code"),
    [("sh", "curl localhost:8000/v1/jobs/none | cat\ntrue"), ("sh", "false\ntrue"), ("py", "1/0")],
)
def test_a_broken_example_fails_unless_it_is_excused(language, code, stack, tmp_path):
    block = f"```{language}\n{code}\n```\n"
    assert run(examples(f"```json\n{{}}\n```\n{block}"), stack, tmp_path).returncode != 0
    assert examples(f"<!-- not run: broken -->\n{block}") == []
