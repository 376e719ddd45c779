"""Programs that read a release's `--json` keep working."""

from pathlib import Path

from tests.released import outputs


def test_commands_still_print_the_released_json_keys(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    released = set(Path(__file__).with_name("keys-1.txt").read_text().splitlines())
    assert sorted(released - outputs.json_keys()) == []
