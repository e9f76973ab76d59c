"""`hf:` names, through the real client, against a small imitation of the Hub on this machine."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from chipsandbox.core import SandboxError, load_workload

CONFIGS = Path(__file__).parent / "configs"
REFUSALS = {"gated": (401, "GatedRepo"), "absent": (404, "RepoNotFound"), "forbidden": (403, "")}

# A windowed program has no stderr. The client reads its settings on import, so it gets a process of its own.
WINDOWED = """
import json, sys
sys.stderr = None
from chipsandbox.core import SandboxError, load_workload

def outcome(name):
    try:
        work = load_workload(f"hf:org/{name}")
    except SandboxError as error:
        return str(error)
    return " ".join([work.name, work.params["weight_dtype"], *work.graph().warnings])

print(json.dumps({name: outcome(name) for name in sys.argv[1:]}))
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        words = self.path.split("/")  # /org/name/resolve/main/file
        name, file = words[2], CONFIGS / words[2] / words[-1]
        body = file.read_bytes() if file.is_file() else b""
        status, code = REFUSALS.get(name, (200, "") if body else (404, "EntryNotFound"))
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", f'"{hashlib.sha1(body).hexdigest()}"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def ask(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        clean = {k: v for k, v in os.environ.items() if not k.startswith("HF_") and "proxy" not in k.lower()}
        clean |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path)}
        clean["HF_HUB_DISABLE_TELEMETRY"] = "1"

        def outcomes(*names, **settings):
            command = [sys.executable, "-c", WINDOWED, *names]
            return json.loads(subprocess.check_output(command, env=clean | settings, timeout=120))

        yield outcomes
        hub.shutdown()


def test_configs_arrive_without_stderr_and_each_failure_gives_its_reason(ask):
    plain, quantised = "llama-3.2-1b", "llama-3.1-8b-modelopt-fp8"
    online = ask(plain, quantised, "empty", *REFUSALS)
    assert (online[plain], online[quantised]) == (f"{plain} auto", f"{quantised} fp8")
    assert "has no config.json" in online["empty"]
    assert "is gated" in online["gated"]
    assert "was not found" in online["absent"]
    assert "403" in online["forbidden"]

    offline = ask(quantised, "falcon-7b", HF_HUB_OFFLINE="1")
    assert offline[quantised] == online[quantised]
    assert "offline mode is on" in offline["falcon-7b"]


def test_a_name_that_is_no_model_s_is_refused():
    with pytest.raises(SandboxError, match="write hf:org/name"):
        load_workload("hf:../name")
