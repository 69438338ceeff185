// What Python hands to the pages. Whatever is empty or false may be left out.

export type Point = [x: number, y: number];
export type Box = [left: number, top: number, width: number, height: number];
export type Status = "failed" | "missing" | "check" | "ok";
export type Verdict = "accepted" | "rejected";

/** `cohort_content` in reports/page_content.py. */
export interface CohortContent {
  subjects: Subject[];
  /** One group of all who count, or none. */
  everyone: Group[];
  groupings: { by: string; groups: Group[] }[];
  group_by: string | null;
  columns: Column[];
  structures: Structure[];
  scar_structures: Structure[];
  notes: string[];
  evaluation: TestSet[];
}

/** A cine, a lone stack, or the ED and the ES stack of a pair. */
export interface Subject {
  name: string;
  status: Status;
  /** What kind of scan it is, in words. */
  kind?: string;
  rows: Row[];
  values: Values;
  flags?: Flag[];
  /** The manifest's cells. */
  listed?: Record<string, string>;
  verdict?: Verdict;
  /** It was accepted, and its numbers have changed since. */
  lapsed?: boolean;
  note?: string;
  corrected?: boolean;
  /** Its mask was made elsewhere. */
  imported?: boolean;
  older?: boolean;
  /** The reference ranges by column, the columns that lie outside theirs, and why there are none. */
  ranges?: Record<string, [low: number, high: number] | undefined>;
  outside_range?: string[];
  no_range?: string;
  /** In an evaluation: each structure's Dice, and the reference's values by column. */
  dice?: Record<string, number | undefined>;
  reference?: Values;
}

export type Values = Record<string, number | string | undefined>;

/** One case of a subject. */
export interface Row {
  /** Its name as part of an address. */
  id: string;
  name: string;
  plane: "short-axis" | "axial";
  /** It was imported without an image. */
  mask_only?: boolean;
  /** Why it has no numbers. */
  cause?: string;
  missing?: boolean;
  notes?: string[];
  /** Why some measures have no value. */
  blanks?: string[];
  /** The direction of its anterior wall in RAS, where the manifest or the patient's cine told it. */
  anterior?: number[];
  /** Its own numbers, if it is half of a pair that gives none. */
  values?: Values;
  phase?: "ED" | "ES";
  corrected?: boolean;
  made?: string;
  release?: string;
  bundle?: string;
  weights?: string;
  files?: string[];
  curves_ml?: Record<string, number[]>;
}

/** A place in a subject. `member` is the index of its row. */
export interface Spot {
  slice: number | null;
  frame: number | null;
  member: number;
}

export interface Flag extends Spot {
  text: string;
}

export interface Column {
  key: string;
  title: string;
  unit?: string;
  digits?: number;
  /** The list shows it. */
  listed?: boolean;
  group?: string;
  /** The key of a column that says the same, where it has one. */
  same_as?: string | null;
}

export interface Structure {
  value: number;
  key: string;
  title: string;
  colour: string;
  /** Its value is one of the scar's labels, and not of the mask's. */
  scar?: boolean;
}

/** Subjects are given by their index in the cohort. */
export interface Group {
  name: string;
  subjects: number[];
  patients: number;
  measures: Record<string, Statistics | undefined>;
}

export interface Statistics extends Record<"n" | "mean" | "min" | "q1" | "median" | "q3" | "max", number> {
  sd: number | null;
  /** The subjects that do not count, since a better scan of their patient has the measure. */
  spare: number[];
}

export interface TestSet {
  name: string;
  /** Beside these, it holds the scores of each of the `structures`. */
  summary: { cases: number; mean_dice: number } & Record<string, Record<string, number | null>>;
  structures: string[];
  plots: string[];
  agreement: Agreement[];
}

/** One measure against its references. See reports/agreement.py. */
export interface Agreement extends Record<"n" | "bias" | "mean_absolute_error", number> {
  key: string;
  title: string;
  unit: string;
  lower_limit: number | null;
  upper_limit: number | null;
  icc: number | null;
  /** The cases that differ most, with their differences. */
  worst: [name: string, difference: number][];
}

/** `packed_labels` in writers/packed_masks.py. */
export interface PackedLabels {
  box: Box;
  pixel_mm: Point;
  frames: number;
  /** The file's index of each slice, from base to apex. */
  order: number[];
  labels: string;
}

/** `packed_mask`, in the same file. */
export interface PackedMask extends PackedLabels {
  /** The frames that are measured, under ED and ES; or the only frame, under no name. */
  phases: Record<string, number>;
  slices_ml: Record<string, number[][] | undefined>;
  /** Packed like the labels, if scar was sought. */
  scar?: string | null;
  display?: Display;
}

/** How to turn a slice into the usual view. See anatomy/usual_view.py. */
export interface Display {
  /** From the slice's axes to the screen's, in the order of a DOMMatrix. */
  matrix: number[];
  /** What lies to the left, at the top, to the right and at the bottom. Empty where unknown. */
  sides: string[];
  note: string;
  /** Equal for stacks on one grid. */
  axes: number[];
}

/** `Layer.described` in writers/sheets.py. */
export interface LayerContent {
  box: Box;
  pixel_mm: Point;
  frames: number;
  columns: number;
  window: [low: number, high: number];
  sheets: string[];
}

/** writers/long_axes.py. */
export interface LongAxisContent extends LayerContent {
  /** Three rows that take a pixel's (u, v, 1) to its x and y in a short-axis slice, and to its depth. */
  stack_from_pixel: number[][];
  centre: Point;
  extent_mm: number;
}

export interface LongAxesContent {
  planes: LongAxisContent[];
  /** Of each short-axis slice. */
  depths: number[];
}

/** What a case has beside its image, by name. */
export type Layers = { long_axes: LongAxesContent } & Record<string, LayerContent>;

/** All that the viewer needs of a case. */
export interface ScanContent {
  mask: PackedMask;
  image: LayerContent | null;
  reference: PackedLabels | null;
  /** The names of the maps, the reslice and the long axes. */
  layers: string[];
}
