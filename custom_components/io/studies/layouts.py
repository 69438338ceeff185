"""How public data sets name their files: ACDC, M&Ms, MS-CMRSeg, EMIDEC, UK Biobank, Decathlon and nnU-Net."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from custom_components.common.errors import InputError
from custom_components.common.grouping import group_by
from custom_components.io.formats.content import holds_labels
from custom_components.io.formats.split import SplitImage
from custom_components.io.tables import match_key

MAX_FILES = 1_000_000
RECORD_SUFFIX = "_record.json"

_IMAGE = re.compile(r"\.(nii|nii\.gz|nii\.bz2|nrrd|nhdr|mha|mhd|par|hdr|mgh|mgz|mnc|head)$", re.IGNORECASE)
_LABEL_WORD = r"(gt|labels?|labelmap|d?seg|segmentation|masks?)"
# The word ends the name, starts it, or stands before a frame. Elsewhere "seg" is a segmented sequence.
_LABEL = re.compile(
    rf"(^|[_.\- ])({_LABEL_WORD}|manual)$|^{_LABEL_WORD}[_.\- ]|[_.\- ]{_LABEL_WORD}(?=[_\-](ed|es|frame\d+)$)",
    re.IGNORECASE,
)
_SURE_LABEL = re.compile(r"[_.\- ](gt|labels?)$", re.IGNORECASE)
_LABEL_FOLDER = re.compile(r"labels(tr|ts|val)?|masks|gt", re.IGNORECASE)
_FRAME = re.compile(r"(.+?)[_\-](frame\d+|ed|es)", re.IGNORECASE)
_SEQUENCE = re.compile(r"([_\-](sa|sax|4d|cine|c0|lge|t2))+$", re.IGNORECASE)
_OUTPUT = re.compile(
    r"_((seg|model|model_scar|image|sax|scar(_network)?|uncertainty|map_\w+)\.nii\.gz|(overlay|maps|bullseye|thresholds)\.png"
    r"|(view|contours)\w*\.(jpg|png|js)|cine\.gif|(volumes|segments)\.csv|record\.json|seg_frame\d+\.dcm)"
)
_KEPT_FOLDER = "kept"
_LONG_AXIS = re.compile(r"(?<![a-z\d])([234]_?ch|ch[234]|lax|hla|vla|lvot)(?![a-z\d])")
_BARE_LONG_AXIS = re.compile(r"(?<![a-z\d])la(?![a-z\d])")
_BESIDE_BARE_CINE = re.compile(r"(sax?_(ed|es)|ao|aorta|shmolli|t1_?map|tag|tagging|flow)([_\-].*)?")
_CHANNEL = re.compile(r"_0000$")


def walk(root: Path) -> Iterator[Path]:
    """List the files under a folder in a fixed order, leaving out hidden ones and the outputs of earlier runs."""
    if not root.exists():
        raise InputError(f"There is no file or folder {root}. Set dataset_dir.")
    if root.is_file():
        yield root
    seen, count = set(), 0
    for folder, folders, files in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        count += len(files)
        if count > MAX_FILES:
            raise InputError(f"dataset_dir holds more than the limit of {MAX_FILES:,} files. Give a part of it.")
        case = os.path.basename(real)
        has_outputs = case + RECORD_SUFFIX in files
        if has_outputs and _KEPT_FOLDER in folders:
            folders.remove(_KEPT_FOLDER)
        for name in sorted(files):
            if not name.startswith(".") and not (has_outputs and (is_output(name, case) or _is_review(name, case))):
                yield Path(folder, name)


def is_output(name: str, case: str) -> bool:
    """Tell whether a file name is one that a run gives to an output of this case."""
    return name.startswith(case) and bool(_OUTPUT.fullmatch(name, len(case)))


def _is_review(name: str, case: str) -> bool:
    """Tell whether a file in a case's folder is a reader's work."""
    correction = name.startswith((f"{case}_seg", f"{case}_scar."))
    correction &= is_image(Path(name)) or name.endswith((".raw", ".zraw", ".img"))
    return correction or name == f"{case}_review.json" or name.lower().endswith(".seg.nrrd")


def is_image(path: Path) -> bool:
    """Tell whether the name is that of an image file other than DICOM, or of the header of one."""
    return bool(_IMAGE.search(path.name))


def file_of(source: object) -> Path | None:
    """Give the path whose name says what a source is. DICOM has none."""
    return source.path if isinstance(source, SplitImage) else source if isinstance(source, Path) else None


def stem(path: Path) -> str:
    """Give the name without its image extension."""
    return _IMAGE.sub("", path.name)


def is_label(path: Path, root: Path) -> bool:
    """Tell whether a file's name, or a folder between it and the root, is that of a label."""
    folders = path.relative_to(root).parts[:-1]
    return bool(_LABEL.search(stem(path))) or any(_LABEL_FOLDER.fullmatch(folder) for folder in folders)


def is_mask(path: Path, root: Path) -> bool:
    """Tell a mask by its content. Only the words that no scan is called by spare reading it."""
    return bool(_SURE_LABEL.search(stem(path))) or holds_labels(path, named_so=is_label(path, root))


def is_draft(path: Path, root: Path) -> bool:
    """Tell the masks of MONAI Label that nobody submitted: any beside ``labels/final``, and ``labels/original``."""
    tag = path.parent
    in_store = tag != root and tag.parent.name == "labels" and tag.name != "final"
    return in_store and (tag.name == "original" or tag.with_name("final").is_dir())


def is_emidec_label(path: Path) -> bool:
    """Tell a label of EMIDEC's download, such as ``Case_P001/Contours/Case_P001.nii.gz``."""
    return path.parent.name.lower() == "contours" and bool(re.fullmatch(r"case_[np]\d+", stem(path), re.IGNORECASE))


def is_bare_cine(name: str) -> bool:
    """Tell whether a name says only "short axis", as in UK Biobank, where the folder names the subject."""
    return name.lower() == "sa"


def side_views(images: list[Path]) -> dict[Path, str]:
    """Find the files whose names mark them as something else than a subject's short-axis stack, with the reason."""
    found = {}
    for files in group_by(images, lambda path: path.parent):
        names = {path: stem(path).lower() for path in files}
        known = set(names.values())
        has_bare_cine = any(map(is_bare_cine, known))
        for path, name in names.items():
            # "la" is also the left atrium and a site, so it counts only beside its "sa".
            twins = {_BARE_LONG_AXIS.sub(view, name) for view in ("sa", "sax")} - {name}
            if _LONG_AXIS.search(name) or twins & known:
                found[path] = "named like a long-axis view"
            elif has_bare_cine and _BESIDE_BARE_CINE.fullmatch(name):
                found[path] = "not the subject's short-axis cine"
    return found if len(found) < len(images) else {}


def pairing_key(path: Path) -> str:
    """Give the part of the name that an image and its label share."""
    return _CHANNEL.sub("", _LABEL.sub("", stem(path))).casefold()


def frame_owner(name: str) -> str | None:
    """Give the patient whose single frame this is: ``patient001`` for ``patient001_frame12`` or ``patient001_ES``."""
    match = _FRAME.fullmatch(_CHANNEL.sub("", name))
    return match[1] if match else None


def phase_of(name: str) -> str:
    """Give what tells the files of a pair apart: ``frame12`` for ``patient001_frame12_0000``."""
    return re.split(r"[_\-]", _CHANNEL.sub("", name))[-1]


def patient_of(name: str) -> str:
    """Strip the frame, sequence and channel from a case's name."""
    return _SEQUENCE.sub("", frame_owner(name) or _CHANNEL.sub("", name))


def names_no_patient(name: str) -> bool:
    """Tell a name that gives only a frame or a sequence, such as ``ED`` or ``sax``."""
    return patient_of(f"x_{name}") == "x"


def read_info(image: Path) -> dict[str, str]:
    """Read the ACDC ``Info.cfg`` beside an image, if there is one, with lower-case keys."""
    path = image.with_name("Info.cfg")
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines() if path.is_file() else []
    return {key.strip().lower(): value.strip() for key, _, value in (line.partition(":") for line in lines)}


def unique_names(paths: list[Path]) -> list[str]:
    """Name each path by its last part, led by as many folders as it takes to tell it from the others.

    Names are compared without case, since they become folders on file systems that ignore it.

    >>> unique_names([Path("a/x"), Path("b/x"), Path("b/y")])
    ['a_x', 'b_x', 'y']
    """
    names = [path.name for path in paths]
    folded = [match_key(path.as_posix()) for path in paths]
    for depth in range(2, max((len(path.parts) for path in paths), default=0) + 1):
        for clash in _clashes(names):
            if len({folded[index] for index in clash}) > 1:
                for index in clash:
                    names[index] = "_".join(paths[index].parts[-depth:])
    while clashes := _clashes(names):
        for clash in clashes:
            for number, index in enumerate(clash, 1):
                names[index] += f"_{number}"
    return names


def _clashes(names: list[str]) -> list[list[int]]:
    groups: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        groups.setdefault(match_key(name), []).append(index)
    return [group for group in groups.values() if len(group) > 1]
