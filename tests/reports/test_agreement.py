import numpy as np
import pytest
from scipy import stats

from custom_components.reports.agreement import Reading, agreement, readings_of
from custom_components.reports.plots import bland_altman


def found(values, references):
    return agreement([Reading(value, reference, {}) for value, reference in zip(values, references, strict=True)])


def scores_of(beat, **volumes_ml):
    """Each structure has (mask, reference) volumes for each frame."""
    return [
        {"case": beat, "beat": beat, "frame": frame, "structure": key, "volume_ml": ours, "reference_ml": theirs}
        for key, frames in volumes_ml.items()
        for frame, (ours, theirs) in enumerate(frames)
    ]


def test_bias_limits_and_icc_worked_by_hand():
    """The differences are 2, 4 and 6, and the means 11, 22 and 33."""
    result = found([12, 24, 36], [10, 20, 30])
    subjects, raters, residual = 242, 24, 2
    assert (result["bias"], result["sd"]) == (4, 2)
    assert (result["lower_limit"], result["upper_limit"]) == pytest.approx((0.08, 7.92))
    assert result["bias_high"] == pytest.approx(4 + 4.3027 * 2 / 3**0.5, abs=1e-3)
    assert result["icc"] == pytest.approx((subjects - residual) / (subjects + residual + 2 * (raters - residual) / 3))


def test_the_iccs_interval_holds_the_true_value_in_most_samples():
    random, true, held = np.random.default_rng(0), 9 / (9 + 0.25 + 1), []
    for _ in range(400):
        readings = random.normal(0, 3, 15) + random.normal(0, 0.5, (2, 1)) + random.normal(0, 1, (2, 15))
        result = found(*readings)
        held.append(result["icc_low"] < true < result["icc_high"])
    assert 0.88 < np.mean(held) < 0.98


def test_an_offset_lowers_the_icc_though_the_correlation_is_perfect():
    references = np.array([50.0, 55, 60, 65])
    assert stats.pearsonr(references + 20, references).statistic == pytest.approx(1)
    assert found(references + 20, references)["icc"] < 0.2 and found(references, references)["icc"] == 1


def test_what_one_reading_leaves_undefined_is_none():
    result = found([12], [10])
    assert (result["bias"], result["sd"], result["upper_limit"], result["icc"]) == (2, None, None, None)


def test_each_measure_is_read_at_its_own_phase():
    beat = scores_of("a", lv=[(60, 50), (120, 125), (90, 90)], myo=[(110, 130), (100, 120), (1, 1)])
    readings = readings_of([*beat, *scores_of("lone", lv=[(70, 80)])])
    assert {key: [one[:2] for one in own] for key, own in readings.items()} == {
        "lv_edv_ml": [(120, 125)],
        "lv_esv_ml": [(60, 50)],
        "lv_ef_pct": [(50, 60)],
        "lv_mass_g": [(105, 126)],
        "lv_ml": [(70, 80)],
    }


def test_a_bland_altman_panel_has_one_measure_the_samples_sd_and_its_numbers():
    scores = [one for n in (1, 2, 3) for one in scores_of(str(n), lv=[(112 * n, 110 * n), (50, 50)])]
    edv, esv, ef = bland_altman(scores, {}).axes
    assert [axes.get_title().split(" (")[0] for axes in (edv, esv, ef)] == ["LV EDV", "LV ESV", "LV EF"]
    assert [line.get_ydata()[0] for line in edv.lines[1:]] == pytest.approx([4, 0.08, 7.92])
    assert "+1.96 SD\n+7.9" in [label.get_text() for label in edv.child_axes[0].get_yticklabels()]
