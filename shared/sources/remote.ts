import type { Head, Selector } from "../model/mirror.ts";
import type { Snapshot } from "../model/snapshot.ts";

export type Resolution = Pick<Head, "revision" | "pin">;

/** The content that a selector last yielded, from which the new content can be built cheaply. */
export interface Previous {
  readonly pin: Selector;
  load(): Promise<Snapshot | undefined>;
}

/** A remote as one check saw it. Both calls throw InputError where trying again would not help. */
export interface Remote {
  /** How many selectors may be worked on at once. */
  readonly concurrency: number;
  resolve(selector: Selector): Promise<Resolution>;
  download(pin: Selector, previous: Previous | undefined): Promise<Snapshot>;
}

/** What one snapshot may hold. */
export const SNAPSHOT_LIMITS = { files: 100_000, bytes: 256 * 2 ** 20 } as const;
