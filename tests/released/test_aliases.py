import importlib

import pytest

import embedstore.aliases
import pcbm.aliases


@pytest.mark.parametrize(("old", "new"), [*embedstore.aliases.MOVED.items(), *pcbm.aliases.MOVED.items()])
def test_an_old_path_is_the_new_module(old, new):
    assert importlib.import_module(old) is importlib.import_module(new)
    assert importlib.import_module(old).__spec__.name == new


def test_the_modules_of_a_moved_package_load_once():
    from pcbm.scenarios.shifts import Shift

    assert Shift.__module__ == "pcbm.experiments.scenarios.shifts"
