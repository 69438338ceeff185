"""The components that the bundles' configs name, each as ``custom_components.Name``."""

import gc

from custom_components.anatomy.doubts import Doubt
from custom_components.anatomy.labels import LabelSet
from custom_components.anatomy.views import View
from custom_components.case import Case
from custom_components.checks.anatomy import (
    BrokenRing,
    LowConfidence,
    MissingRightVentricle,
    NoHeart,
    SkippedSlice,
)
from custom_components.checks.basal_slice import DoubtfulBase
from custom_components.checks.base import Check, doubt_at
from custom_components.checks.coverage import FilledEndSlice, ImpossibleLength, MissingApex, MissingBase
from custom_components.checks.cycle import JumpingCurve, NoHeartbeat, UnmeasuredCorrection
from custom_components.checks.image import ChangingContrast, CutOff, RepeatedSlice, SingleSlice
from custom_components.checks.pairs import UnlikePair
from custom_components.checks.values import ImpossibleValues
from custom_components.checks.view import NotAxial, WrongView
from custom_components.cores import run_on_free_cores
from custom_components.errors import InputError
from custom_components.geometry.rigid import Euler2Affine
from custom_components.inferers.axial import ResliceInferer
from custom_components.inferers.heart_crop import HeartCropInferer
from custom_components.inferers.precision import MixedPrecisionInferer
from custom_components.inferers.scar import ScarInferer
from custom_components.inferers.segmenter import Segmenter
from custom_components.inferers.uncertainty import UncertaintyInferer
from custom_components.io.datasets.cohorts import find_cohorts, find_test_sets
from custom_components.io.datasets.labelled import find_labelled_cases, select_split
from custom_components.io.datasets.pairs import find_axial_cases, find_pairs
from custom_components.io.store.folder import OutputFolder
from custom_components.io.studies.cases import find_cases
from custom_components.losses.adaptation import AdaptationLoss, plane_error_deg
from custom_components.losses.bce_dice import BceDiceLoss
from custom_components.losses.evidence_bound import EvidenceBoundLoss
from custom_components.losses.variational import BayeSegLoss, Priors
from custom_components.measures.base import Column, Measure, blank
from custom_components.measures.scar import Scar, ScarThresholds
from custom_components.measures.strain import ContourStrain
from custom_components.measures.timing import CardiacOutput, PeakRates
from custom_components.measures.volumes import MassToVolume, VentricularFunction, Volumes
from custom_components.measures.wall import WallThickness
from custom_components.networks.ax2sax import Ax2Sax, FrozenTask
from custom_components.networks.bayeseg import BayeSeg
from custom_components.networks.bayeseg_paper import ResidualStack, UnpaddedUNet
from custom_components.networks.compact_unet import CompactUNet
from custom_components.networks.localisers import CompactLocaliser, PaperLocaliser
from custom_components.networks.paper_unet import PaperUNet
from custom_components.networks.probabilistic_unet import ProbabilisticUNet
from custom_components.networks.stacks import reach_of
from custom_components.notebook import analyse
from custom_components.phantom import Phantom
from custom_components.settings import as_bool, as_path, report_errors_plainly
from custom_components.sharing import bundle_path
from custom_components.transforms.intensity import FillMissingd, ScaleStackIntensityd
from custom_components.transforms.load import LoadImageStackd
from custom_components.transforms.pairs import PairDataset, RandPosedPairs, prepare_pairs
from custom_components.transforms.paper_augmentation import RandBayeSegPaperCrops, RandSaxPaperCrops
from custom_components.transforms.postprocess import CloseSlicesd, KeepLargestComponentd, OneBeatd
from custom_components.transforms.random_crops import RandHeartCrops
from custom_components.transforms.random_intensity import (
    RandBorrowedLook,
    RandContrastCurve,
    RandNulledWall,
    RandScannerEffects,
    RandTissueContrast,
    RandWallEnhancement,
    WithSourceContrast,
)
from custom_components.transforms.random_reslices import RandEpicardialFat, RandObliqueCrops, RandResliceEffects
from custom_components.transforms.random_scar import RandPaintedInfarct
from custom_components.transforms.simulated_contrast import SimulateContrastd
from custom_components.transforms.slices import SliceDataset
from custom_components.transforms.stack import CropPaddingd, OrientStackd, RestoreGridd
from custom_components.transforms.stock import Augment, prepare_slices, prepare_slices_and_labels, without_random
from custom_components.version import __version__
from custom_components.workflows.analysis import Analysis
from custom_components.workflows.case_evaluator import CaseEvaluator
from custom_components.workflows.checkpoints import TrainingCheckpoints, run_folder
from custom_components.workflows.cohort import CohortReport, list_cases
from custom_components.workflows.config_checks import refuse_unknown_settings, require_version
from custom_components.workflows.distributed import join_process_group
from custom_components.workflows.muon import ConvMuon
from custom_components.workflows.pipeline import CasePipeline
from custom_components.workflows.progress import Progress, loss_terms
from custom_components.workflows.recording import Recorder
from custom_components.workflows.schedules import StopWhenStale, warmup_linear_decay
from custom_components.workflows.validation import StackDice
from custom_components.workflows.weights import load_weights
from custom_components.writers.base import Writer
from custom_components.writers.bullseye import Bullseye
from custom_components.writers.curves import VolumeCurves
from custom_components.writers.images import AssembledImage, DicomSeg, Maps, ShortAxisReslice
from custom_components.writers.page_data import PageContours, PageImages
from custom_components.writers.pictures import BeatingHeart, MapFigure, Overlay
from custom_components.writers.segments import SegmentTable

# MONAI and torch leave half a million objects that live as long as the process. Each full collection would spend as
# long on them as several volumes take.
gc.freeze()
