"""From a file or a folder to its images and studies."""

from pathlib import Path

from custom_components.common.grouping import group_by
from custom_components.io.formats.archives import place_on_disk
from custom_components.io.formats.dicom.directory import indexed_files, is_dicomdir
from custom_components.io.formats.reading import Source, data_files
from custom_components.io.studies import layouts
from custom_components.io.studies.dicom import find_studies
from custom_components.io.studies.omissions import Omissions
from custom_components.io.studies.series_selection import DicomStudy
from custom_components.io.studies.split_files import join_split_files


def search(root: Path, omissions: Omissions) -> list[tuple[Path, Source | DicomStudy]]:
    """Give each image and study with the path that it is named after."""
    images: list[Path]
    if is_dicomdir(root):
        images, others = [], indexed_files(root, [path for path in layouts.walk(root.parent) if path.is_file()])
    else:
        images, others = _sort_files(_header_of(root), omissions)
    found: list[tuple[Path, Source | DicomStudy]] = []
    for same in group_by(join_split_files(images), lambda item: item[0].parent):
        (path, source), alone = same[0], len(same) == 1
        found += [(path.parent, source)] if alone and root.is_dir() and layouts.is_bare_cine(path.name) else same
    studies, lost = find_studies(others, omissions)
    found += [(_without_zip_suffix(study.folder), study) for study in studies]
    return found + [(_without_zip_suffix(path), stack) for path, stack in lost]


def _without_zip_suffix(path: Path) -> Path:
    place = place_on_disk(path)
    return place.with_suffix("") / path.relative_to(place) if place.is_file() else path


def _header_of(path: Path) -> Path:
    """The data file of a pair, such as a REC, stands for its header."""
    headers = (path.with_suffix(suffix) for suffix in (".PAR", ".par", ".hdr", ".HEAD")) if path.is_file() else ()
    return next((header for header in headers if header.is_file() and path in data_files(header)), path)


def _sort_files(root: Path, omissions: Omissions) -> tuple[list[Path], list[Path]]:
    images, masks, others = [], [], []
    for path in layouts.walk(root):
        if not path.is_file():
            why = "a link that leads to no file" if path.is_symlink() else "not a regular file"
            omissions.name(path, why) if layouts.is_image(path) else omissions.count(path.parent, why)
        elif not layouts.is_image(path):
            others.append(path)
        elif path != root and layouts.is_mask(path, root):
            named = layouts.is_label(path, root)
            omissions.name(path, "named like a label" if named else "a mask, since it holds only a few values")
            masks.append(path)
        else:
            images.append(path)
    data = {file for image in (*images, *masks) for file in data_files(image)}
    side_views = layouts.side_views(images)
    for path, why in side_views.items():
        omissions.name(path, why)
    return [path for path in images if path not in side_views], [path for path in others if path not in data]
