"""Masks of a heart whose wall is known by formula, in any grid."""

from dataclasses import dataclass

import nibabel as nib
import numpy as np
from nibabel.affines import apply_affine, from_matvec
from nibabel.orientations import apply_orientation, inv_ornt_aff
from scipy.spatial.transform import Rotation

from tests.support.files import save_nifti

# Columns, in RAS: towards the septum, the anterior wall and the apex of a heart that lies as usual.
_APEX = np.array([-0.59, 0.66, -0.46]) / np.linalg.norm([-0.59, 0.66, -0.46])
_SEPTUM = np.cross(_APEX, [0, 0, 1]) / np.linalg.norm(np.cross(_APEX, [0, 0, 1]))
HEART_AXES = np.column_stack([_SEPTUM, np.cross(_SEPTUM, _APEX), _APEX])
# Each segment's third of the LV, and its middle in degrees from the septum towards the anterior wall.
PLACES = [(level, deg) for level in (0, 1) for deg in (90, 30, -30, -90, -150, 150)]
PLACES += [(2, deg) for deg in (90, 0, -90, 180)]
_LENGTH_MM, _SLICES = 90.0, 9


@dataclass(frozen=True, kw_only=True)
class KnownWall:
    """Two frames, ED and ES. The cavity tapers, and the wall is thicker by ``extra_mm`` in the middle of one segment.

    Attributes:
        spin_deg: the grid's rotation within the slices.
        tilt_deg: the heart's rotation in the patient.
        outflow_deg: how far the RV turns to the anterior side from apex to base.
    """

    thick_segment: int = 2
    extra_mm: float = 7.0
    wall_mm: tuple[float, float] = (8.0, 12.0)
    cavity_mm: tuple[float, float] = (27.0, 19.0)
    pixel_mm: tuple[float, float] = (1.3, 1.8)
    spin_deg: float = 25.0
    tilt_deg: tuple[float, float, float] = (0.0, 0.0, 0.0)
    outflow_deg: float = 0.0

    @property
    def shape(self):
        return (*(int(150 / mm) for mm in self.pixel_mm), _SLICES + 2)

    @property
    def heart_from_voxel(self):
        axes = Rotation.from_euler("z", self.spin_deg, degrees=True).as_matrix() * (*self.pixel_mm, 10)
        return from_matvec(axes, np.array([10.3, 0.4, _LENGTH_MM / 2]) - axes @ (np.array(self.shape) - 1) / 2)

    @property
    def world_from_voxel(self):
        pose = Rotation.from_euler("xyz", self.tilt_deg, degrees=True).as_matrix() @ HEART_AXES
        return from_matvec(pose, [-20, 30, 10]) @ self.heart_from_voxel

    def radii_mm(self, frame, depth_mm, deg):
        level, middle_deg = PLACES[self.thick_segment - 1]
        off = np.abs((deg - middle_deg + 180) % 360 - 180) / 60
        extra_mm = self.extra_mm * np.cos(np.pi / 2 * off.clip(max=1)) ** 2 * (depth_mm // 30 == level)
        inner_mm = self.cavity_mm[frame] * (1 - 0.5 * (depth_mm / _LENGTH_MM) ** 2) + 0 * deg
        return inner_mm, inner_mm + self.wall_mm[frame] + extra_mm

    def mask(self):
        x, y, depth_mm = self._points_mm()
        radius_mm, deg, frames = np.hypot(x, y), np.degrees(np.arctan2(y, x)), []
        from_rv = (deg - self.outflow_deg * (0.5 - depth_mm / _LENGTH_MM)) / 60
        for frame in range(2):
            inner_mm, outer_mm = self.radii_mm(frame, depth_mm, deg)
            rv_mm = (22 - 6 * frame) * (1 - 0.7 * depth_mm / _LENGTH_MM) * np.sqrt((1 - from_rv**2).clip(0))
            labels = np.select([radius_mm < inner_mm, radius_mm < outer_mm, radius_mm < outer_mm + rv_mm], [3, 2, 1])
            frames.append(labels * ((depth_mm > 0) & (depth_mm < _LENGTH_MM)))
        return np.stack(frames, axis=-1).astype(np.uint8)

    def scar(self, depths):
        """Mark a share of the wall's thickness in each of the 16 segments at ED, from the cavity outwards."""
        x, y, depth_mm = self._points_mm()
        deg, share = np.degrees(np.arctan2(y, x)), np.zeros(self.shape)
        for (level, middle_deg), own in zip(PLACES, depths, strict=True):
            near = np.abs((deg - middle_deg + 180) % 360 - 180) <= (45 if level == 2 else 30)
            share[near & (depth_mm // 30 == level)] = own
        inner_mm, outer_mm = self.radii_mm(0, depth_mm, deg)
        return ((self.mask()[..., 0] == 2) & (np.hypot(x, y) < inner_mm + share * (outer_mm - inner_mm))).astype(
            np.uint8
        )

    def _points_mm(self):
        return np.moveaxis(apply_affine(self.heart_from_voxel, np.moveaxis(np.indices(self.shape), 0, -1)), -1, 0)

    def thickness_mm(self, frame):
        """Each segment's mean."""
        means = []
        for level, deg in PLACES:
            half = 45 if level == 2 else 30
            inner_mm, outer_mm = self.radii_mm(frame, 30.0 * level + 15, np.linspace(deg - half, deg + half, 200))
            means.append(np.mean(outer_mm - inner_mm))
        return np.array(means)

    def strains_pct(self):
        """From polygons of 720 corners."""
        deg, depths_mm, sizes = np.linspace(0, 360, 721), np.arange(5, _LENGTH_MM, 10)[:, None], []
        for frame in range(2):
            inner_mm, outer_mm = self.radii_mm(frame, depths_mm, deg)
            contours = [radii * np.exp(1j * np.radians(deg)) for radii in ((inner_mm + outer_mm) / 2, inner_mm)]
            sizes.append([*(np.abs(np.diff(points)).sum() for points in contours), np.mean(outer_mm - inner_mm)])
        strains = 100 * (np.divide(*sizes[::-1]) - 1)
        return dict(zip(("lv_gcs_pct", "lv_gcs_endo_pct", "lv_grs_pct"), strains, strict=True))


def stored_as(voxels, affine, orientation):
    """Give the same image with its axes permuted and flipped."""
    return apply_orientation(voxels, orientation), affine @ inv_ornt_aff(orientation, voxels.shape[:3])


def errors_through_the_command(segment, folder, count):
    """Save random walls as corrections of random grids, and give each one's errors in the files that result."""
    random, walls, masks = np.random.default_rng(0), {}, {}
    for number in range(count):
        wall = KnownWall(
            thick_segment=1 + 5 * number % 16,
            extra_mm=random.uniform(4, 9),
            wall_mm=tuple(random.uniform(6, 11) * np.array([1, random.uniform(1.1, 1.6)])),
            pixel_mm=tuple(random.uniform(1, 2, 2)),
            spin_deg=random.uniform(0, 360),
            tilt_deg=tuple(random.uniform(-20, 20, 3)),
        )
        orientation = np.column_stack([random.permutation(3), random.choice([-1, 1], 3)])
        name = f"wall{number}"
        walls[name], (masks[name], affine) = wall, stored_as(wall.mask(), wall.world_from_voxel, orientation)
        noise = np.random.default_rng(number).normal(0, 5, masks[name].shape)
        save_nifti(folder / "in" / f"{name}.nii", np.array([40, 700, 200, 760])[masks[name]] + noise, affine)
    arguments = (folder / "in", folder / "out", "--bundle", "sax_segmentation")
    result = segment(*arguments)
    for name, mask in masks.items():
        nib.save(nib.Nifti1Image(mask, None, nib.load(result.file(name)).header), result.file(name))
    errors = []
    for name, row in segment(*arguments).rows.items():
        wall, lines = walls[name], result.table(result.file(name, "segments.csv"))
        found_mm = np.array([float(line["thickness_mm"]) for line in lines]).reshape(2, 16)
        errors.append(
            {
                "thickness_mm": np.abs(found_mm - [wall.thickness_mm(0), wall.thickness_mm(1)]).max(),
                "lv_wall_max_mm": abs(float(row["lv_wall_max_mm"]) - wall.wall_mm[0] - wall.extra_mm),
                "wrong segment": {int(row["lv_wall_max_segment"]), found_mm[0].argmax() + 1} != {wall.thick_segment},
                **{key: abs(float(row[key]) - pct) for key, pct in wall.strains_pct().items()},
            }
        )
    return {key: float(max(one[key] for one in errors)) for key in errors[0]}


def transmurality_errors(segment, folder, count):
    """Save random walls and scars as corrections of random grids, and give each one's largest error in points."""
    random, cases = np.random.default_rng(0), {}
    for number in range(count):
        wall = KnownWall(
            thick_segment=1 + 5 * number % 16,
            wall_mm=(random.uniform(6, 12), 12),
            pixel_mm=tuple(random.uniform(1, 2, 2)),
            spin_deg=random.uniform(0, 360),
            tilt_deg=tuple(random.uniform(-20, 20, 3)),
        )
        depths = random.uniform(-0.3, 1.2, 16).clip(0, 1)
        orientation = np.column_stack([random.permutation(3), random.choice([-1, 1], 3)])
        (mask, affine), (scar, _) = (
            stored_as(one, wall.world_from_voxel, orientation) for one in (wall.mask()[..., 0], wall.scar(depths))
        )
        cases[f"wall{number}_lge"] = depths, {"seg.nii.gz": mask, "scar.nii.gz": scar}
        image = np.int16([40, 500, 60, 500])[mask] + 600.0 * scar + random.normal(0, 5, mask.shape)
        save_nifti(folder / "in" / f"wall{number}_lge.nii", image, affine)
    result = segment(folder / "in", folder / "out", "--mirrors", 0)
    for name, (_, files) in cases.items():
        for suffix, voxels in files.items():
            nib.save(nib.Nifti1Image(voxels, None, nib.load(result.file(name)).header), result.file(name, suffix))
    segment(folder / "in", folder / "out", "--mirrors", 0)
    tables = {name: result.table(result.file(name, "segments.csv")) for name in cases}
    found = {name: [float(line["transmurality_pct"]) for line in lines] for name, lines in tables.items()}
    return [float(np.abs(found[name] - 100 * depths).max()) for name, (depths, _) in cases.items()]
