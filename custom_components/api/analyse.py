"""The command's work from Python, kept in memory."""

import os
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from custom_components.api.images import as_scan
from custom_components.api.results import Results, SubjectResult
from custom_components.common.errors import InputError
from custom_components.io.studies.description import CaseInput
from custom_components.io.studies.kinds import SHORT_AXIS_CINE
from custom_components.pipeline.bundles import BundleSet, plain_errors
from custom_components.pipeline.rows import Cohort, row_of
from custom_components.reports.subjects import subjects_of


def analyse(source: object, *, bundle: object = None, affine: ArrayLike | None = None, **settings: Any) -> Results:
    """Segment and measure a study, and write nothing.

    Args:
        source: a file, folder or zip as ``cardiac-mr segment`` takes it, a nibabel image, a ``MetaTensor``, or an
            (X, Y, Z) or (X, Y, Z, frames) array.
        bundle: the one bundle to use, in place of the one that suits each series.
        affine: an array's, from indices to RAS millimetres.
        settings: any keys of the bundles' inference configs.

    Raises:
        InputError: if no case can be used. If some can, the others have the status ``failed``.
    """
    on_disk = {"dataset_dir": Path(source)} if isinstance(source, str | os.PathLike) else {}
    if on_disk and affine is not None:
        raise InputError("A file has its own geometry. Give affine only with an image in memory.")
    part = BundleSet(settings | on_disk, bundle).first.parser.get_parsed_content
    with plain_errors():
        inputs = part("survey").cases if on_disk else [CaseInput("image", "", scan=as_scan(source, affine))]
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
