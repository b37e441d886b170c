import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats

from rarekin.comparison import Comparison, Failure
from rarekin.evaluation._metrics import METRICS, areas
from rarekin.evaluation._plots import cliques
from rarekin.evaluation._statistics import critical_difference, critical_wins, holm


def comparison_of(scores, models="abc"):
    """A result with the given data sets × models scores under every metric."""
    records = [
        {"dataset": str(dataset), "model": model} | dict.fromkeys(METRICS, score)
        for dataset, row in enumerate(scores)
        for model, score in zip(models, row, strict=True)
        if not np.isnan(score)
    ]
    failures = [Failure(str(d), models[m], "", "") for d, m in np.argwhere(np.isnan(scores))]
    classes = {str(d): [] for d in range(len(scores))}
    return Comparison(list(models), classes, records, failures, [])


SCORES = np.random.default_rng(0).random((15, 3)) + np.array([0.5, 0.2, 0])


def test_a_score_of_minus_infinity_ranks_last():
    positive = np.array([True, False, True, False])
    assert_allclose(areas(positive, np.array([2, 1, -np.inf, -np.inf])), [0.625, 0.75])


def test_ranks_share_ties_and_leave_out_data_sets_with_a_failure():
    result = comparison_of([[0.1 + 0.2, 0.3, 0.1], [np.nan, 0.0, 0.9]])
    assert result.ranks() == {"a": 1.5, "b": 1.5, "c": 3}
    assert list(result.ranks("fit_time").items()) == [("c", 1), ("a", 2.5), ("b", 2.5)]


def test_failures_are_marked_and_make_no_difference_significant():
    scores = np.ones((30, 3))
    scores[4:, 2] = np.nan
    result = comparison_of(scores)
    assert result.friedman().p == result.friedman().holm_p["c"] == 1
    assert result.duels("a")["c"] == (0, 4, 0, 1, 1)
    diagram, chart = Figure().subplots(2)
    result.plot_critical_difference(ax=diagram)
    result.plot_win_tie_loss(ax=chart)
    assert any("c *" in text.get_text() for text in diagram.texts)
    assert "c *" in [label.get_text() for label in chart.get_yticklabels()]
    assert str(result).count("\nc * ") == 2


@pytest.mark.filterwarnings("error")
def test_a_model_that_always_fails_has_no_rank():
    result = comparison_of(np.column_stack([SCORES, np.full(15, np.nan)]), "abcd")
    assert np.isnan(result.ranks()["d"])
    assert result.friedman() == comparison_of(SCORES).friedman()
    assert "Friedman" in str(result)


@pytest.mark.filterwarnings("error")
def test_the_table_prints_when_every_data_set_has_a_failure():
    result = comparison_of([[np.nan, 1, 2], [1, np.nan, 2]])
    assert np.isnan(list(result.ranks().values())).all()
    assert "Friedman" not in str(result)


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
def test_duels(alternative):
    duel = comparison_of(SCORES).duels(alternative=alternative)["b"]
    ours, theirs, _ = SCORES.T
    wins = (ours > theirs).sum()
    assert duel[:3] == (wins, 0, 15 - wins)
    assert_allclose(duel.wilcoxon_p, stats.wilcoxon(ours, theirs, alternative=alternative).pvalue)
    assert_allclose(duel.sign_p, stats.binomtest(wins, 15, alternative=alternative).pvalue)


@pytest.mark.parametrize("alternative", ["two-sided", "greater"])
@pytest.mark.parametrize("gaps", [[1, 1, -1, 2, 4, -4, 5], [3, -1, 2, 7], [2, 0]])
def test_wilcoxon_on_few_data_sets(gaps, alternative):
    duel = comparison_of([[gap, 0] for gap in gaps], "ab").duels("a", alternative=alternative)["b"]
    expected = stats.wilcoxon([gap for gap in gaps if gap], alternative=alternative)
    assert_allclose(duel.wilcoxon_p, expected.pvalue)


def test_the_sign_test_splits_ties():
    result = comparison_of([[1, 0]] * 4 + [[1, 1]] * 3, "ab")
    assert_allclose(result.duels(alternative="greater")["b"].sign_p, 7 / 64)  # 5 or more of 6


def test_friedman():
    friedman = comparison_of([[3, 2, 1]] * 8).friedman()
    assert_allclose(friedman[:2], [16, np.exp(-8)])
    assert friedman.control == "a"
    # A gap of one rank is two standard errors here.
    assert_allclose(list(friedman.holm_p.values()), [2 * stats.norm.sf(2), 4 * stats.norm.sf(4)])


def test_holm_is_monotone_and_capped():
    assert_allclose(holm(np.array([0.04, 0.01, 0.03, 0.6, 0.7])), [0.12, 0.05, 0.12, 1, 1])


@pytest.mark.filterwarnings("error")
def test_identical_models_do_not_differ():
    result = comparison_of(np.ones((4, 3)))
    assert result.friedman().p == 1
    assert result.duels()["b"] == (0, 4, 0, 1, 1)


def test_critical_values():
    # The KNORA-B paper's lines, and the two-model case, where Nemenyi's test is a z test.
    wins = [critical_wins(40, alpha) for alpha in [0.10, 0.05, 0.01]]
    assert_allclose(wins, [24.05, 25.20, 27.37], atol=0.02)
    assert_allclose(critical_difference(25, 2, 0.05), 1.96 / 5, atol=1e-4)


def test_cliques_are_maximal():
    assert cliques([1, 1.5, 1.9, 2.7, 5], 1) == [(0, 2), (2, 3)]


def test_one_data_set_has_a_table_but_no_tests():
    result = comparison_of(SCORES[:1])
    assert "Wilcoxon" not in str(result)
    with pytest.raises(ValueError, match="two data sets"):
        result.duels()


def test_unknown_names_are_refused():
    with pytest.raises(ValueError, match="one of 'balanced_accuracy'"):
        comparison_of(SCORES).ranks("auc")
    with pytest.raises(ValueError, match="No model is named 'z'"):
        comparison_of(SCORES).duels("z")


def test_plots_show_the_figures_and_keep_names_as_text():
    names = [r"$\best$", r"$\oops$", "_c"]
    result = comparison_of(SCORES, names)
    diagram, chart = Figure().subplots(2)
    result.plot_critical_difference(ax=diagram)
    result.plot_win_tie_loss(ax=chart)
    chart.figure.draw_without_rendering()
    assert diagram.texts[0].get_text() == f"{names[0]} ({result.ranks()[names[0]]:.2f}) "
    for row, label in enumerate(chart.get_yticklabels()):
        widths = tuple(bars[row].get_width() for bars in chart.containers)
        assert widths == result.duels()[label.get_text()][:3]
