// How the parts of a page fit together.

import type { CohortContent, Layers, Row, ScanContent } from "./content.js";

/** Where a page gets its data: the folder that it lies in, or the review server. */
export interface Source {
  /** What to say of a case that `open` gives nothing for. */
  lack: string;
  file(name: string): string;
  picture(row: Row, suffix: string, version?: string): string;
  open(row: Row): Promise<ScanContent | null>;
  /** Give the short-axis stack that was cut from an axial case. */
  openReslice(row: Row): Promise<ScanContent | null>;
  layer<Name extends string>(row: Row, name: Name): Promise<Layers[Name]>;
  /** Give the cohort as it is now, if it may have changed. */
  refresh(): Promise<CohortContent | null>;
}

/** The list, the summary, or one subject. */
export interface Screen {
  node: HTMLElement;
  keys: Shortcut[];
  shown(): unknown;
  close?(): void;
}

/** What the page's address holds. */
export type Place = Record<string, string | undefined>;

export type Shortcut = [keys: string, meaning: string, actions: Record<string, (event: KeyboardEvent) => unknown>];

export type Child = Node | string | false | null | undefined | Child[];
export type Attributes = Record<string, string | number | boolean | null | undefined | ((event: never) => unknown)>;
