"""Time the search of an unsorted DICOM export: ``python -m tests.benchmarks.dicom_search``."""

import tempfile
import time
from pathlib import Path

import numpy as np

from custom_components import Phantom, find_cases
from tests.support.dicom import classic, save_dicom

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for study in range(1, 101):
            images = classic(np.zeros((64, 64, 10, 20)), Phantom().world_from_voxel, PatientID=str(study))
            save_dicom(Path(folder), images, prefix=f"{study}_")
            if study in (10, 100):
                start = time.perf_counter()
                cases = find_cases(folder).cases
                print(f"{200 * study} files, {len(cases)} cases: {time.perf_counter() - start:.1f} s")
