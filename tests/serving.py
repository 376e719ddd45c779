"""Running an app on loopback, and sending it requests generated from its own schema."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx

from embedstore.server.running import in_background

EXAMPLES = os.environ.get("PCBM_API_EXAMPLES", "5")
PHASES = os.environ.get("PCBM_API_PHASES", "fuzzing")
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@contextmanager
def client_of(app):
    with in_background(app) as url, httpx.Client(base_url=url, trust_env=False, timeout=120) as http:
        http.service = app.state.service
        yield http


def fuzz(http, folder, caplog, names, *options):
    """Run schemathesis. Most requests get the real `names` of their fields, since made-up ones stop at a look-up."""
    lines = ["[dictionaries]", *(f'"{field}".values = {json.dumps([name])}' for field, name in names.items())]
    lines += ["[parameters]"] + [
        f'"{place}.{field}" = {{ dictionary = "{field}", probability = 0.7 }}'
        for field in names
        for place in ("query", "body")
    ]
    (folder / "schemathesis.toml").write_text("\n".join(lines))
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{http.base_url}/openapi.json", "--seed", "0"]
    command += ["--checks", CHECKS, "--max-examples", EXAMPLES, "--phases", PHASES, *options]
    environment = os.environ | {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    print(done.stdout)
    for job in http.service.jobs.all():
        http.get(f"/v1/jobs/{job.id}", params={"wait": 30})
    assert "A request or job failed" not in caplog.text  # a job's failure has no status for schemathesis to see
