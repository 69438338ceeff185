"""A paper's methods paragraph, which says only what is true of one output folder."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from custom_components.common.grouping import group_by
from custom_components.common.version import __version__
from custom_components.io.files import digest, write_bytes
from custom_components.io.sharing import bundle_names, bundle_path, read_config
from custom_components.io.store.record import Record, Review, Values
from custom_components.io.studies.description import Details
from custom_components.reports.page_content import kind_in_words
from custom_components.reports.ranges import read_ranges
from custom_components.reports.row import CHECK, FAILED, MISSING
from custom_components.reports.subjects import Subject

_NETWORKS = {
    "sax_segmentation": "a 2D U-Net that sees neighbouring slices",
    "ax2sax_adaptation": "which reslices an axial stack in short axis, segments it and maps the mask back "
    "[@koehler2021ax2sax]",
    "bayeseg": "a Bayesian model of image and label [@gao2022bayeseg]",
    "lge_scar": "a 2D U-Net for late enhancement",
}
# By a word of the ``data_source`` in a bundle's metadata.
_DATA_SETS = {
    "ACDC": "bernard2018acdc",
    "Los Angeles": "karimi2020chla",
    "Sunnybrook": "radau2009sunnybrook",
    "EMIDEC": "lalande2020emidec",
    "Decathlon": "antonelli2022decathlon",
}
# Each is said if any scan has the column.
_CONVENTIONS = {
    "lv_ml": "Volumes are the sum of each slice's area times the distance between slices.",
    "lv_ef_pct": "End-diastole (ED) and end-systole (ES) were the phases in which the left ventricle (LV) was largest "
    "and smallest.",
    "lv_mass_g": "LV mass is the wall's volume times 1.05 g/ml, at ED where a scan has two phases or more.",
    "lv_papillary_g": "For the measures that count papillary muscles and trabeculae as muscle, these are the cavity's "
    "pixels that lie within the blood's convex outline and are nearer to the wall's grey level than to the blood's.",
    "lv_wall_mean_mm": "Wall thickness was measured within the slices, in the AHA's segments 1 to 16.",
    "lv_gcs_pct": "Strain compares the contours at ED and ES, and is not feature tracking.",
    "scar_pct": "Scar is infarct and no-reflow together, as a share of the wall.",
    "scar_fwhm_pct": "The full-width-at-half-maximum (FWHM) and n-SD thresholds were set in each slice, with the "
    "darkest 60-degree sector far from the segmented scar as the remote region. Bright spots apart from that scar were "
    "left out.",
    "transmural_segments": "A segment's transmurality is the mean share of the wall's thickness that is scar.",
    "bsa_m2": "Indexed values are divided by Mosteller's body surface area.",
}
_STATISTICS = (
    "Each patient counts once, with a short-axis cine before any other scan. Values are mean ± SD, or the median and "
    "quartiles where their skewness within groups is beyond 1 or -1."
)
_OTHER_WEIGHTS = (
    "do not come with this release. [Say what they were trained on, and whether those labels count papillary muscles "
    "as cavity. For a fine-tuned bundle, its docs/README.md names the bundle that it started from, and its "
    "docs/data_license.txt the data to cite.]"
)


def write_methods(
    path: Path, cohort: Sequence[Subject], excluded: int, ranges: Sequence[Values], tests: Sequence[str]
) -> None:
    """Write it, with Pandoc's citation keys and their BibTeX. What only the author knows is asked for in brackets.

    Args:
        excluded: how many cases a manifest left out.
        tests: the names of those in ``table1.csv``.
    """
    analysed = [subject for subject in cohort if subject.counts]
    held = {key for one in analysed for key, value in one.values.items() if value is not None}
    conventions = [text for key, text in _CONVENTIONS.items() if key in held]
    sections = {
        "Images": _images(cohort),
        "Segmentation": _segmentation(cohort),
        "Review": _review(cohort, excluded),
        "Measures": [*conventions[:2], *_phases(analysed), *conventions[2:], *_ranges(analysed, ranges)],
        "Statistics": [_STATISTICS, *_tests(tests)],
    }
    text = "\n\n".join(f"## {title}\n\n{' '.join(sentences)}" for title, sentences in sections.items() if sentences)
    entries = Path(__file__).with_name("citations.bib").read_text("utf-8").replace("RELEASE", __version__).split("\n\n")
    cited = "\n\n".join(entry.strip() for entry in entries if f"@{re.split('[{,]', entry)[1]}" in text)
    lead = "# Methods\n\nEach run writes this file anew from the folder's cases, so edit a copy."
    write_bytes(path, f"{lead}\n\n{text}\n\n## References\n\n```bibtex\n{cited}\n```\n".encode())


def _images(cohort: Sequence[Subject]) -> Iterator[str]:
    kinds = Counter(kind_in_words(one) or "not measured" for one in cohort)
    each = ", ".join(f"{kind}: {count}" for kind, count in kinds.most_common())
    patients = _count({one.patient_id for one in cohort}, "patient")
    yield f"The cohort holds {_count(cohort, 'scan')} of {patients} ({each})."
    facts = [subject.rows[0].record.scan for subject in cohort]
    makes = [(one.get("manufacturer"), one.get("field_strength_t")) for one in facts]
    scanners = Counter(
        f"{make or 'unknown make'}{f' at {tesla:g} T' if tesla else ''}" for make, tesla in makes if make or tesla
    )
    if scanners:
        yield f"The scanners were: {', '.join(f'{name} ({count})' for name, count in sorted(scanners.items()))}."
    if unknown := len(cohort) - scanners.total():
        yield f"[The files of {_count(range(unknown), 'scan')} do not name the scanner: add it here.]"


def _segmentation(cohort: Sequence[Subject]) -> Iterator[str]:
    yield (
        f"The scans were analysed with Cardiac MR bundles {__version__} [@cardiacmrbundles], which is built on MONAI "
        "[@cardoso2022monai]."
    )
    made = [(subject.name, row.record) for subject in cohort for row in subject.rows if row.values]
    for same in group_by(made, lambda one: (one[1].imported, one[1].bundle, one[1].weights_sha256, one[1].release)):
        yield _origin(same[0][1], _count(dict(same), "scan"))
    if shipped := [record for _, record in made if record.weights_sha256 in _shipped()]:
        whose = "These masks" if len(shipped) == len(made) else "The masks of the weights that come with this release"
        yield f"{whose} count papillary muscles and trabeculae as cavity."
    for same in group_by((one for one in made if one[1].scar_sha256), lambda one: _scar_method(one[1])):
        yield f"In {_count(dict(same), 'scan')}, scar was {_scar_method(same[0][1])}."


def _scar_method(record: Record) -> str:
    names = {"fwhm": "FWHM", "sd": f"{record.settings.get('scar_deviations')}-SD"}
    if name := names.get(str(record.settings.get("scar_method")).lower()):
        return f"defined by the {name} threshold, whose regions were placed by the network's scar"
    return "taken from the imported masks" if record.imported else "segmented by the network"


def _origin(record: Record, scans: str) -> str:
    """The weights tell what a bundle is, since a copy can have any name and an overlay can change the network."""
    if record.imported:
        return (
            f"The masks of {scans} were made elsewhere, and only measured here. [Say how they were made, and whether "
            "their cavities include the papillary muscles and trabeculae.]"
        )
    name = re.sub(r"[^\w.\- ]", "_", record.bundle)
    made, weights = (
        f"The bundle `{name}` of release {record.release}",
        f"Its weights (SHA-256 {record.weights_sha256[:12]})",
    )
    if (own := _shipped().get(record.weights_sha256)) is None:
        return f"{made} segmented {scans}. {weights} {_OTHER_WEIGHTS}"
    what = f", {_NETWORKS[own]}," if own in _NETWORKS else ""
    return f"{made}{what} segmented {scans}. {weights} were trained on {_data(own)} [{'; '.join(_citations(own))}]."


def _data(bundle: str) -> str:
    return read_config(bundle_path(bundle), "metadata")["data_source"]


def _citations(bundle: str) -> list[str]:
    """Weights that started from another bundle's owe something to its data too."""
    own = [f"@{key}" for word, key in _DATA_SETS.items() if word in _data(bundle)]
    parents = [name for name in bundle_names() if name != bundle and name in _data(bundle)]
    return list(dict.fromkeys([*own, *(key for name in parents for key in _citations(name))]))


def _review(cohort: Sequence[Subject], excluded: int) -> Iterator[str]:
    verdicts = Counter(subject.review for subject in cohort if any(row.values for row in subject.rows))
    if corrected := [one for one in cohort if one.corrected]:
        yield f"A reader corrected the contours of {_count(corrected, 'scan')}."
    if verdicts.keys() - {None}:
        yield (
            f"A reader accepted {_count(range(verdicts['accepted']), 'scan')}, rejected {verdicts['rejected']}, and "
            f"gave no verdict on {verdicts[None]}. The summaries leave out rejected scans."
        )
    else:
        yield "No reader's verdict is recorded." if corrected else "No correction or reader's verdict is recorded."
    if failed := [one for one in cohort if one.status in (FAILED, MISSING)]:
        yield f"The summaries leave out {_count(failed, 'scan')} that failed or had no images."
    if flagged := [one for one in cohort if one.status == CHECK and one.counts]:
        yield f"The summaries include {_count(flagged, 'scan')} that the automatic checks flag."
    if excluded:
        yield f"The manifest left out {_count(range(excluded), 'further image')}."


def _phases(analysed: Sequence[Subject]) -> Iterator[str]:
    cines = [one.rows[0] for one in analysed if "ed_frame" in one.values]
    if chosen := [row for row in cines if _has_frames(row.review) or _has_frames(row.record.details)]:
        yield f"In {_count(chosen, 'cine')}, a reader or the manifest chose ED or ES instead."
    frames = [
        [row.values.get(f"{side}{phase}_frame") for side in ("", "rv_") for phase in ("ed", "es")] for row in cines
    ]
    if own := [four for four in frames if None not in four and four[:2] != four[2:]]:
        yield (
            f"In {_count(own, 'cine')}, the right ventricle (RV) was measured at an ED or ES of its own, since it was "
            "clearly larger or smaller there or the manifest named that frame."
        )


def _has_frames(choices: Review | Details) -> bool:
    return choices.ed_frame is not None or choices.es_frame is not None


def _tests(names: Sequence[str]) -> Iterator[str]:
    if names:
        yield (
            f"Groups were compared by the tests that table1.csv names in each row: {'; '.join(names)}. The p values "
            "are two-sided, and are not corrected for multiple comparisons."
        )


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
def _shipped() -> dict[str, str]:
    """Give the bundles of this release by the hashes of their weights."""
    weights = {name: bundle_path(name) / "models" / "model.pt" for name in bundle_names()}
    return {digest([path]): name for name, path in weights.items() if path.is_file()}


def _count(items: Iterable[object], noun: str) -> str:
    number = len(list(items))
    return f"{number} {noun}{'s' * (number != 1)}"
