from .anatomy.flags import Doubt, Flag
from .anatomy.labels import LabelSet
from .anatomy.lifelike import LifelikePhantom
from .anatomy.phantom import Phantom
from .anatomy.scar import without_scar_classes
from .anatomy.views import View
from .api.analyse import analyse
from .checks.anatomy import (
    BrokenRing,
    LowConfidence,
    MissingRightVentricle,
    NoHeart,
    SkippedSlice,
)
from .checks.basal_slice import DoubtfulBase
from .checks.base import Check, doubt_at, flag_at
from .checks.coverage import FilledEndSlice, ImpossibleLength, MissingApex, MissingBase
from .checks.cycle import JumpingCurve, NoHeartbeat, UnmeasuredCorrection
from .checks.defaults import default_checks
from .checks.image import ChangingContrast, CutOff, RepeatedSlice, SingleSlice
from .checks.pairs import UnlikePair
from .checks.scar import ScarMethodsDisagree, SmallScar, WallNotNulled
from .checks.values import ImpossibleValues
from .checks.view import NotAxial, WrongView
from .common.configs import refuse_unknown_settings, require_version
from .common.cores import run_on_free_cores
from .common.errors import InputError
from .common.settings import as_bool, as_path, report_errors_plainly
from .geometry.rigid import Euler2Affine
from .inferers.axial import ResliceInferer
from .inferers.heart_crop import HeartCropInferer
from .inferers.precision import MixedPrecisionInferer
from .inferers.scar import ScarInferer, ScarSegmenter
from .inferers.segmenter import Segmenter
from .inferers.uncertainty import UncertaintyInferer
from .io.datasets.cohorts import find_cohorts, find_test_sets
from .io.datasets.imported import find_masks, find_scored_masks
from .io.datasets.labelled import find_labelled_cases, select_split
from .io.datasets.pairs import find_axial_cases, find_pairs
from .io.sharing import bundle_path
from .io.studies.cases import find_cases
from .losses.adaptation import AdaptationLoss, plane_error_deg
from .losses.bce_dice import BceDiceLoss
from .losses.evidence_bound import EvidenceBoundLoss
from .losses.scar import ScarLoss
from .losses.variational import BayeSegLoss, Priors
from .measures.base import Column, Measure, blank
from .measures.case import Case
from .measures.defaults import default_measures
from .measures.papillary import PapillaryMuscles
from .measures.scar import Scar, ScarThresholds
from .measures.strain import ContourStrain
from .measures.timing import CardiacOutput, PeakRates
from .measures.volumes import MassToVolume, VentricularFunction, Volumes
from .measures.wall import WallThickness
from .networks.ax2sax import Ax2Sax, FrozenTask
from .networks.bayeseg import BayeSeg
from .networks.bayeseg_paper import ResidualStack, UnpaddedUNet
from .networks.compact_unet import CompactUNet
from .networks.localisers import CompactLocaliser, PaperLocaliser
from .networks.paper_unet import PaperUNet
from .networks.probabilistic_unet import ProbabilisticUNet
from .networks.stacks import reach_of
from .networks.weights import load_weights
from .pipeline.analysis import Analysis
from .pipeline.bundles import Bundle
from .pipeline.cohort import CohortReport
from .pipeline.evaluator import CaseEvaluator
from .pipeline.imported import ImportedMasks
from .pipeline.recipes import save_mean_weights, train_stage
from .pipeline.runner import Runner
from .reports.ranges import read_ranges
from .training.batches import Augment, prepare_slices, prepare_slices_and_labels
from .training.checkpoints import TrainingCheckpoints, fit_to_checkpoint, run_folder
from .training.distributed import join_process_group
from .training.frames_used import FramesUsed
from .training.muon import ConvMuon
from .training.pairs import PairDataset, RandPosedPairs, prepare_pairs
from .training.paper_augmentation import RandBayeSegPaperCrops, RandSaxPaperCrops
from .training.progress import Progress, loss_terms, now_and_then
from .training.random_crops import RandHeartCrops
from .training.random_intensity import (
    RandBorrowedLook,
    RandContrastCurve,
    RandNulledWall,
    RandScannerEffects,
    RandTissueContrast,
    RandWallEnhancement,
    WithSourceContrast,
)
from .training.random_reslices import RandEpicardialFat, RandObliqueCrops, RandResliceEffects
from .training.random_scar import RandGhosting, RandPaintedInfarct
from .training.schedules import StopWhenStale, warmup_linear_decay
from .training.slices import SliceDataset
from .training.undrawn import KeepUndrawn
from .training.validation import StackDice
from .transforms.intensity import FillMissingd, ScaleStackIntensityd
from .transforms.load import LoadImageStackd
from .transforms.postprocess import CloseSlicesd, KeepLargestComponentd, OneBeatd
from .transforms.scar import CleanWithScard
from .transforms.simulated_contrast import SimulateContrastd
from .transforms.stack import CropPaddingd, OrientStackd, RestoreGridd
from .transforms.stock import without_random
from .writers.base import Writer
from .writers.bullseye import Bullseye
from .writers.curves import VolumeCurves
from .writers.defaults import default_writers
from .writers.images import AssembledImage, DicomSeg, Maps, ShortAxisReslice
from .writers.page_data import PageContours, PageImages
from .writers.pictures import BeatingHeart, MapFigure, Overlay
from .writers.scar import NetworkScar, ThresholdFigure
from .writers.segments import SegmentTable
