"""The checks that every bundle runs."""

from custom_components.checks import anatomy, basal_slice, coverage, cycle, image, pairs, scar, values, view
from custom_components.checks.base import Check


def default_checks(min_confidence: float) -> list[Check]:
    """Give them in the order of their flags."""
    return [
        *(anatomy.NoHeart(), image.SingleSlice(), cycle.NoHeartbeat(), image.ChangingContrast()),
        *(view.WrongView(), view.NotAxial(), image.CutOff(), image.RepeatedSlice()),
        *(coverage.ImpossibleLength(), coverage.MissingBase(), coverage.MissingApex(), coverage.FilledEndSlice()),
        *(pairs.UnlikePair(), basal_slice.DoubtfulBase()),
        *(anatomy.BrokenRing(), anatomy.SkippedSlice(), anatomy.MissingRightVentricle()),
        *(cycle.JumpingCurve(), cycle.UnmeasuredCorrection()),
        *(scar.WallNotNulled(), scar.SmallScar(), scar.ScarMethodsDisagree()),
        *(values.ImpossibleValues(), anatomy.LowConfidence(min_confidence)),
    ]
