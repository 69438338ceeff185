"""The measures that every bundle runs."""

from custom_components.anatomy.labels import LabelSet
from custom_components.measures.base import Measure
from custom_components.measures.papillary import PapillaryMuscles
from custom_components.measures.scar import Scar, ScarThresholds
from custom_components.measures.strain import ContourStrain
from custom_components.measures.timing import CardiacOutput, PeakRates
from custom_components.measures.volumes import MassToVolume, VentricularFunction, Volumes
from custom_components.measures.wall import WallThickness


def default_measures(labels: LabelSet, scar_deviations: int = 5) -> list[Measure]:
    """Give them in the order of their columns."""
    function = [Volumes(labels), VentricularFunction(), MassToVolume(), CardiacOutput(), PeakRates()]
    return [*function, WallThickness(), ContourStrain(), PapillaryMuscles(), Scar(), ScarThresholds(scar_deviations)]
