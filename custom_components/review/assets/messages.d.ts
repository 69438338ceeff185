// What the page and the review server say to each other. See review/session.py and review/actions.py.

import type { CohortContent, Layers, PackedMask, ScanContent, Subject } from "../../reports/assets/content.js";

/** A case as it is on disk. */
export interface CaseState {
  /** Every change names the revisions that the reader saw. */
  revision: string;
  mask: PackedMask;
  note: string;
  /** It differs from what the model made, which is still there. */
  restorable: boolean;
}

export interface SubjectState {
  subject: Subject;
  /** The changes that Undo would take back, and that Redo would make again. */
  undo: string | null;
  redo: string | null;
}

export interface Pulse {
  revision: string;
  /** The case's files, once they have been drawn for that revision. */
  files: string[] | null;
  problem: string;
}

export type Change = { action: string } & Record<string, unknown>;

export interface Answers {
  cohort: CohortContent;
  case: CaseState & SubjectState & ScanContent;
  /** `partners` are the states of the subject's other cases, in the order of the request's. */
  act: CaseState & SubjectState & { partners: CaseState[]; done: string };
  pulse: Pulse;
  layer: Layers[string];
  reslice: ScanContent;
  locate: object;
}
