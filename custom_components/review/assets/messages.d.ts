// What the review server answers. See review/session.py.

import type { PackedMask, ScanContent, Subject } from "../../reports/assets/content.js";

/** A case as it is on disk. */
export interface CaseState {
  /** Every change names the revision that the reader saw. */
  revision: string;
  subject: Subject;
  mask: PackedMask;
  chosen: { ED: number | null; ES: number | null };
  note: string;
  /** The change that Undo would take back. */
  last: string | null;
  has_model: boolean;
}

export interface Pulse {
  revision: string;
  /** The case's files, once they have been drawn for that revision. */
  files: string[] | null;
  problem: string;
}

export type Change = { action: string } & Record<string, unknown>;

export interface Answers {
  cohort: import("../../reports/assets/content.js").CohortContent;
  case: CaseState & ScanContent;
  act: CaseState;
  pulse: Pulse;
  layer: import("../../reports/assets/content.js").LayerContent;
  locate: object;
}
