export interface SnapshotFile {
  /** Identifies the content: equal digests mean equal bytes. For Git it is the blob's id. */
  readonly digest: string;
  readonly content: Buffer;
}

/** The regular files of one revision, by path from its root (`apps/web/deployment.yaml`). It never changes. */
export type Snapshot = ReadonlyMap<string, SnapshotFile>;
