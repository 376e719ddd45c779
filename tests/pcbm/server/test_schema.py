"""Requests generated from the schema of the model routes, valid and not, must never make the server fail."""

from tests.serving import fuzz

NAMES = {
    "model": "first",
    "dataset": "things",
    "backbone": "hf:test/tiny",
    "bank": "parts",
    "concept": "grass",
    "label": "red",
    "id": "test-red-00",
    "concepts[*]": "grass",
    "labels[*]": "red",
    "ids[*]": "test-red-00",
    "banks[*]": "parts",
}


def test_no_request_gets_a_server_error(http, tmp_path, caplog):
    fuzz(
        http,
        tmp_path,
        caplog,
        NAMES,
        "--include-path-regex",
        "^/v1/(model|concepts|vocabulary|gap|cards|saliency|study)",
    )
    assert any(job.state == "done" for job in http.service.jobs.all())
