"""A cine's course in time, as a table."""

from custom_components.io.csv_files import write_csv
from custom_components.measures.case import Case
from custom_components.writers.base import File, Writer


class VolumeCurves(Writer):
    """``volumes.csv``: each class's volume in each frame of a cine, and the frame's time if the input gives it."""

    needs_image = False

    def __call__(self, case: Case, file: File) -> None:
        if "_curves_ml" in case.values:
            curves = {f"{one.key}_ml": case.heart.volumes_ml[one.key].tolist() for one in case.labels.in_table_order()}
            step_s = case.scan.frame_interval_s
            rows = [
                {"frame": frame, "time_ms": round(1000 * frame * step_s, 1) if step_s else None}
                | {key: ml[frame] for key, ml in curves.items()}
                for frame in range(case.frames)
            ]
            write_csv(file("volumes.csv"), rows, list(rows[0]))
