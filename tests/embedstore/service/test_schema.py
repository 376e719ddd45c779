"""Requests generated from the OpenAPI schema, valid and not, must never make the server fail."""

import os
import subprocess
import sys
from pathlib import Path

EXAMPLES = os.environ.get("PCBM_API_EXAMPLES", "5")
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# Real names in most requests, since made-up ones stop at the first look-up.
CONFIG = """
[dictionaries]
dataset.values = ["photos"]
backbone.values = ["hf:test/tiny"]
bank.values = ["colours"]
concept.values = ["red"]
id.values = ["red/000.png"]

[parameters]
"""
BINDINGS = {"dataset": "dataset", "backbone": "backbone", "bank": "bank", "name": "bank", "id": "id", "like": "id"}


def test_no_request_gets_a_server_error(http, store, tmp_path, caplog):
    store.concepts.from_text(["red", "blue"], name="colours")
    lines = [
        f'"{place}.{field}" = {{ dictionary = "{names}", probability = 0.7 }}'
        for field, names in (BINDINGS | {"concept": "concept", "label": "concept"}).items()
        for place in ("query", "body")
    ]
    (tmp_path / "schemathesis.toml").write_text(CONFIG + "\n".join(lines))
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{http.base_url}/openapi.json", "--seed", "0"]
    options = ["--checks", CHECKS, "--max-examples", EXAMPLES, "--phases", os.environ.get("PCBM_API_PHASES", "fuzzing")]
    environment = os.environ | {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
    done = subprocess.run(command + options, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    print(done.stdout)
    http.service.jobs.close()
    assert "A request or job failed" not in caplog.text  # a job's failure has no status for schemathesis to see
