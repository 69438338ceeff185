"""A paper's methods paragraph, which says only what is true of one output folder."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from custom_components.common.grouping import group_by
from custom_components.common.version import __version__
from custom_components.io.files import digest, write_bytes
from custom_components.io.sharing import bundle_names, bundle_path
from custom_components.io.store.record import Record, Values
from custom_components.reports.ranges import read_ranges
from custom_components.reports.row import CHECK, FAILED, MISSING
from custom_components.reports.subjects import Subject

# What each bundle is, and what the weights that come with it learnt from.
_BUNDLES = {
    "sax_segmentation": (
        "a 2D U-Net that sees neighbouring slices",
        "ACDC [@bernard2018acdc], children's studies [@karimi2020chla] and the Sunnybrook data [@radau2009sunnybrook]",
    ),
    "ax2sax_adaptation": (
        "which reslices an axial stack in short axis, segments it and maps the mask back [@koehler2021ax2sax]",
        "ACDC [@bernard2018acdc], children's studies [@karimi2020chla], the Sunnybrook data [@radau2009sunnybrook] "
        "and the Medical Segmentation Decathlon [@antonelli2022decathlon]",
    ),
    "bayeseg": (
        "a Bayesian model of image and label [@gao2022bayeseg]",
        "ACDC [@bernard2018acdc] and EMIDEC [@lalande2020emidec]",
    ),
    "lge_scar": (
        "a 2D U-Net for late enhancement",
        "EMIDEC [@lalande2020emidec] and ACDC [@bernard2018acdc], starting from the short-axis weights",
    ),
}
# Each is said if any scan has the column.
_CONVENTIONS = {
    "lv_ml": "Volumes are the sum of each slice's area times the distance between slices. Papillary muscles and "
    "trabeculae count as cavity.",
    "lv_ef_pct": "End-diastole (ED) and end-systole (ES) are where the left ventricle (LV) is largest and smallest.",
    "rv_es_frame": "In a cine, the right ventricle (RV) is measured at frames of its own where it is clearly larger or "
    "smaller there.",
    "lv_mass_g": "LV mass is the wall's volume at ED times 1.05 g/ml.",
    "lv_papillary_g": "The columns that move papillary muscles and trabeculae to the wall take the cavity's pixels "
    "that are nearer to the wall's grey level than to the blood's.",
    "lv_wall_mean_mm": "Wall thickness is measured within the slices, in the AHA's segments 1 to 16.",
    "lv_gcs_pct": "Strain compares the contours at ED and ES, and is not feature tracking.",
    "scar_pct": "Scar is infarct and no-reflow together, as a share of the wall.",
    "scar_fwhm_pct": "For the full-width-at-half-maximum (FWHM) and n-SD thresholds, each slice's remote region is the "
    "darkest 60-degree sector far from the network's scar; bright spots apart from that scar are left out.",
    "transmural_segments": "A segment's transmurality is the mean share of the wall's thickness that is scar.",
    "bsa_m2": "Indexed values are divided by Mosteller's body surface area.",
}
_STATISTICS = (
    "Each patient counts once, with a short-axis cine before any other scan. Values are mean ± SD, or the median and "
    "quartiles where their skewness within groups is beyond 1 or -1."
)
_TESTS = (
    "Means were compared by Welch's t test or one-way ANOVA, skewed values by the Mann-Whitney U or Kruskal-Wallis "
    "test, and counts by the chi-squared or Fisher's exact test, as table1.csv names them. The p values are "
    "two-sided, and are not corrected for multiple comparisons."
)


def write_methods(
    path: Path, cohort: Sequence[Subject], excluded: int, ranges: Sequence[Values], grouped: bool
) -> None:
    """Write it, with Pandoc's citation keys and their BibTeX. ``excluded`` counts cases that a manifest left out."""
    analysed = [subject for subject in cohort if subject.counts]
    conventions = [
        text for key, text in _CONVENTIONS.items() if any(one.values.get(key) is not None for one in analysed)
    ]
    sections = {
        "Images": _images(cohort),
        "Segmentation": _segmentation(cohort),
        "Review": _review(cohort, excluded),
        "Measures": [*conventions, *_ranges(analysed, ranges)],
        "Statistics": [_STATISTICS, *[_TESTS] * grouped],
    }
    text = "\n\n".join(f"## {title}\n\n{' '.join(sentences)}" for title, sentences in sections.items())
    entries = Path(__file__).with_name("citations.bib").read_text("utf-8").replace("RELEASE", __version__).split("\n\n")
    cited = "\n\n".join(entry.strip() for entry in entries if f"[@{re.split('[{,]', entry)[1]}]" in text)
    lead = "# Methods\n\nEach run writes this file anew from the folder's cases, so edit a copy."
    write_bytes(path, f"{lead}\n\n{text}\n\n## References\n\n```bibtex\n{cited}\n```\n".encode())


def _images(cohort: Sequence[Subject]) -> Iterator[str]:
    yield f"The cohort holds {_count(cohort, 'scan')} of {_count({one.patient_id for one in cohort}, 'patient')}."
    facts = [subject.rows[0].record.scan for subject in cohort]
    makes = [(one.get("manufacturer"), one.get("field_strength_t")) for one in facts]
    scanners = Counter(
        f"{make or 'unknown make'}{f' at {tesla:g} T' if tesla else ''}" for make, tesla in makes if make or tesla
    )
    if scanners:
        yield f"The scanners were: {', '.join(f'{name} ({count})' for name, count in sorted(scanners.items()))}."
    if unknown := len(cohort) - scanners.total():
        yield f"The files of {_count(range(unknown), 'scan')} do not say what scanner made them."


def _segmentation(cohort: Sequence[Subject]) -> Iterator[str]:
    yield (
        f"The images were analysed with Cardiac MR bundles {__version__} [@cardiacmrbundles], which is built on MONAI "
        "[@cardoso2022monai]."
    )
    made = [subject.rows[0].record for subject in cohort if subject.rows[0].values]
    for same in group_by(made, lambda record: (record.bundle, record.weights_sha256, record.release)):
        yield _origin(same[0], _count(same, "scan"))
    for same in group_by(filter(_scar_threshold, made), _scar_threshold):
        yield f"In {_count(same, 'scan')}, scar was what lay above the {_scar_threshold(same[0])} threshold."


def _scar_threshold(record: Record) -> str | None:
    names = {"fwhm": "FWHM", "sd": f"{record.settings.get('scar_deviations')}-SD"}
    return names.get(str(record.settings.get("scar_method")).lower())


def _origin(record: Record, scans: str) -> str:
    what, data = _BUNDLES.get(record.bundle, ("", ""))
    name = re.sub(r"[^\w.\- ]", "_", record.bundle)
    if not record.weights_sha256:
        return f"The masks of {scans} were made elsewhere."
    made = f"The bundle `{name}` of release {record.release}{f', {what},' if what else ''} segmented {scans}."
    trained = f"were trained on {data}" if data and _shipped(record.bundle) == record.weights_sha256 else ""
    trained = trained or "are not those that come with this release"
    return f"{made} Its weights (SHA-256 {record.weights_sha256[:12]}) {trained}."


def _review(cohort: Sequence[Subject], excluded: int) -> Iterator[str]:
    verdicts = Counter(subject.review for subject in cohort if subject.rows[0].values)
    corrected = [one for one in cohort if any(row.values.get("mask") == "corrected" for row in one.rows)]
    flagged = [one for one in cohort if one.status == CHECK and one.counts]
    failed = [one for one in cohort if one.status in (FAILED, MISSING)]
    yield (
        f"A reader corrected {_count(corrected, 'scan')}, accepted {verdicts['accepted']} and rejected "
        f"{verdicts['rejected']}; {verdicts[None]} had no verdict. The summaries leave out rejected scans, and "
        f"{_count(failed, 'scan')} that failed or had no images. They include {_count(flagged, 'scan')} that the "
        "automatic checks flag."
    )
    if excluded:
        yield f"The manifest left out {_count(range(excluded), 'further image')}."


def _ranges(analysed: Sequence[Subject], ranges: Sequence[Values]) -> Iterator[str]:
    if not any(subject.rows[0].ranges for subject in analysed):
        return
    yield (
        "Reference ranges are the Healthy Hearts Consortium's for White adults, by sex and age "
        "[@raisi2024healthyhearts], from a transcription that was not checked against the paper."
        if ranges == read_ranges()
        else "Reference ranges by sex and age come from the lab's own table."
    )


@cache
def _shipped(bundle: str) -> str | None:
    return digest([bundle_path(bundle) / "models" / "model.pt"]) if bundle in bundle_names() else None


def _count(items: Iterable[object], noun: str) -> str:
    number = len(list(items))
    return f"{number} {noun}{'s' * (number != 1)}"
