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
  notes: string[];
  evaluation: TestSet[];
}

/** A cine, a lone stack, or the ED and the ES stack of a pair. */
export interface Subject {
  name: string;
  status: Status;
  rows: Row[];
  values: Values;
  flags?: Flag[];
  /** The manifest's cells. */
  listed?: Record<string, string>;
  verdict?: Verdict;
  note?: string;
  corrected?: boolean;
  older?: boolean;
}

export type Values = Record<string, number | string | undefined>;

/** One case of a subject. */
export interface Row {
  /** Its name as part of an address. */
  id: string;
  name: string;
  plane: "short-axis" | "axial";
  /** Why it has no numbers. */
  cause?: string;
  missing?: boolean;
  notes?: string[];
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
}

export interface Structure {
  value: number;
  key: string;
  title: string;
  colour: string;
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

/** All that the viewer needs of a case. */
export interface ScanContent {
  mask: PackedMask;
  image: LayerContent | null;
  reference: PackedLabels | null;
  /** The names of the maps and the reslice. */
  layers: string[];
}
