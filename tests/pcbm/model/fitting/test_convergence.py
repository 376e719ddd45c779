import pytest

from embedstore.feedback import EmbedstoreWarning
from pcbm import PCBM
from pcbm.model.fitting import add_residual, fit_probe
from pcbm.training.sweep import sweep
from tests.pcbm.planted import planted, planted_bank, planted_store


@pytest.fixture
def hurried(monkeypatch):
    """Call it, and the solvers give up after one step."""

    def hurry():
        for limit in ("ridge.MOST_STEPS", "elastic_net.MOST_ROUNDS", "elastic_net.MOST_UPDATES"):
            monkeypatch.setattr(f"pcbm.solvers.{limit}", 1)

    return hurry


@pytest.mark.filterwarnings("error::embedstore.feedback.EmbedstoreWarning")
def test_each_fit_that_is_kept_says_when_it_stopped_short(hurried):
    data = planted(hidden=2)
    model = PCBM(planted_bank(), lam=0.1, hybrid=True).fit(data)
    fit_probe(model.rows())
    hurried()
    with pytest.warns(EmbedstoreWarning, match="the concepts' weights stopped short"):
        PCBM(planted_bank(), lam=0.1).fit(data)
    with pytest.warns(EmbedstoreWarning, match="the probe stopped short"):
        fit_probe(model.rows())
    with pytest.warns(EmbedstoreWarning, match="the residual stopped short"):
        add_residual(model.bottleneck_, model.rows())


def test_a_sweep_names_the_penalty_at_which_it_stopped_short(tmp_path, hurried):
    store = planted_store(tmp_path / "store")
    hurried()
    with pytest.warns(EmbedstoreWarning, match="at the penalty 0.001 stopped short"):
        sweep(store, lams=[0.001 * 12 * 4], probe=1)
