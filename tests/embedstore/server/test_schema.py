"""Requests generated from the OpenAPI schema, valid and not, must never make the server fail."""

from tests.serving import fuzz

NAMES = {
    "dataset": "photos",
    "backbone": "hf:test/tiny",
    "bank": "colours",
    "name": "colours",
    "id": "red/000.png",
    "like": "red/000.png",
    "concept": "red",
    "label": "red",
}


def test_no_request_gets_a_server_error(http, store, tmp_path, caplog):
    store.concepts.from_text(["red", "blue"], name="colours")
    fuzz(http, tmp_path, caplog, NAMES)
    http.service.jobs.close()
    assert "A request or job failed" not in caplog.text  # nor while the last jobs ended
