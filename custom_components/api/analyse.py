"""The command's work from Python, kept in memory."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from custom_components.api.images import as_mask, as_scan
from custom_components.api.results import Results, SubjectResult
from custom_components.common.errors import InputError
from custom_components.io.formats.masks import Coding
from custom_components.io.formats.reading import read_scan
from custom_components.io.studies.cases import find_cases
from custom_components.io.studies.description import CaseInput
from custom_components.io.studies.kinds import SHORT_AXIS_CINE
from custom_components.pipeline.bundles import BundleSet, plain_errors
from custom_components.pipeline.rows import Cohort, row_of
from custom_components.reports.subjects import subjects_of


def analyse(
    source: object = None,
    *,
    mask: object = None,
    bundle: object = None,
    affine: ArrayLike | None = None,
    **settings: Any,
) -> Results:
    """Segment and measure a study, and write nothing.

    Args:
        source: a file, folder or zip as ``cardiac-mr segment`` takes it, a nibabel image, a ``MetaTensor``, or an
            (X, Y, Z) or (X, Y, Z, frames) array.
        mask: labels to measure, with no network, in any of those forms. ``source`` may then be left out. An array
            lies on the grid of ``source``, and a folder holds masks as ``cardiac-mr measure`` takes them.
        bundle: the one bundle to use, in place of the one that suits each series.
        affine: an array's, from indices to RAS millimetres.
        settings: any keys of the bundles' inference configs.

    Raises:
        InputError: if no case can be used. If some can, the others have the status ``failed``.
    """
    given = {"dataset_dir": source} if mask is None else {"images": source, "masks": mask}
    on_disk = {key: Path(one) for key, one in given.items() if isinstance(one, str | os.PathLike)}
    in_memory = mask is source is None or any(one is not None for key, one in given.items() if key not in on_disk)
    if affine is not None and (not in_memory or isinstance(source, str | os.PathLike)):
        raise InputError("A file has its own geometry. Give affine only with an image in memory.")
    task = None if mask is None else "measure"
    part = BundleSet(settings | on_disk, bundle, task).first.parser.get_parsed_content
    with plain_errors():
        if not in_memory:
            inputs = part("survey").cases
        elif mask is None:
            inputs = [CaseInput("image", "", scan=as_scan(source, affine))]
        else:
            inputs = [_with_mask(source, mask, affine, part("label_coding"))]
        runner, ranges = part("runner"), part("ranges")
    records, cases = zip(*runner.in_memory(inputs), strict=True)
    if not any(cases):
        raise InputError(records[0].failure)
    rows = [row_of(one.name, record) for one, record in zip(inputs, records, strict=True)]
    cohort, by_name = Cohort(rows, runner.recorder.analyses, ranges), {case.name: case for case in cases if case}
    results = [
        SubjectResult(subject, [by_name[row.name] for row in subject.rows if row.name in by_name], cohort.columns)
        for subject in subjects_of(cohort.rows)
    ]
    cines = [result for result in results if result.subject.rows[0].record.details.kind == SHORT_AXIS_CINE]
    main = cines if len(results) > 1 and len({id(one.study) for one in inputs}) == 1 else results
    return Results(results, main[0] if len(main) == 1 else None)


def _with_mask(source: object, mask: object, affine: ArrayLike | None, label_coding: Coding) -> CaseInput:
    """Describe one image and its mask, of which at least one is in memory."""
    if isinstance(source, str | os.PathLike):
        case, *others = find_cases(source).cases
        if others:
            raise InputError("A mask in memory needs one image, and that folder holds several.")
        scan = read_scan(case.image)
    else:
        case, scan = CaseInput("image", ""), as_scan(mask if source is None else source, affine)
    label = Path(mask) if isinstance(mask, str | os.PathLike) else as_mask(mask, scan)
    labelled = {"mask": {"label": label, "label_coding": label_coding}, "mask_only": source is None}
    return replace(case, scan=scan, labelled=labelled)
