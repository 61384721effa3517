import { InputError } from "./errors.ts";

export interface Limit {
  /** In bytes, or a count. */
  readonly max: number;
  /** `max` as messages and docs/limits.md state it. */
  readonly amount: string;
  /** What to do about it. */
  readonly fix: string;
}

function mebibytes(count: number, fix: string): Limit {
  return { max: count * 2 ** 20, amount: `${count} MiB`, fix };
}

function kilobytes(count: number, fix: string): Limit {
  return { max: count * 1000, amount: `${count} kB`, fix };
}

function counted(max: number, things: string, fix: string): Limit {
  return { max, amount: `${String(max).replace(/\B(?=(\d{3})+$)/g, ",")} ${things}`, fix };
}

/** How much users may bring. Each is a row of docs/limits.md. */
export const LIMITS = {
  /** isomorphic-git holds a pack in memory at about five times its size, beside the files of two revisions. */
  pack: mebibytes(128, "move large files to another repository"),
  sourceBytes: mebibytes(256, "move large files out of it"),
  sourceFiles: counted(100_000, "files", "split it into several sources"),
  submodules: counted(100, "submodules", "give some a GitRepository of their own"),
  archive: mebibytes(128, "publish it without its large files"),
  index: mebibytes(512, "drop old versions, or use an OCI registry"),
  /** A YAML parser needs about a hundred times the text's size. */
  wholeIndex: mebibytes(4, "publish it as JSON or as block-style YAML without aliases"),
  tags: counted(200_000, "tags", "name a single tag"),
  sourceParts: counted(200, "sources", "split the unit"),

  /** Parsing takes up to a second a MiB, during which no lease is renewed. */
  yamlFile: mebibytes(16, "split it into several files or units"),
  /** Above the 3 MiB that an API server takes in one request. */
  yamlDocument: mebibytes(4, "split it into several documents"),
  /** A value costs 1, and a string 1 more for every 32 characters. */
  yamlAliases: counted(500_000, "values", "use fewer aliases inside anchors"),
  yamlDepth: counted(250, "levels", "flatten them"),
  baseDepth: counted(100, "levels", "include the deeper folders directly"),
  remotes: counted(200, "remote files and bases", "copy them into the repository"),
  remoteDepth: counted(8, "levels", "include the deeper ones directly, and see that they do not form a cycle"),
  remoteFile: mebibytes(64, "name a Git base instead"),
  /** Helm's own limit. */
  chartBytes: mebibytes(100, "list what it does not need in .helmignore"),
  chartFiles: counted(50_000, "files", "list what it does not need in .helmignore"),
  subchartDepth: counted(12, "levels", "depend on the deeper charts directly"),
  toolOutput: mebibytes(128, "split the unit"),
  toolMemory: mebibytes(512, "split the unit, or look for a loop that makes far more than is meant"),
  celMemory: mebibytes(8, "build smaller strings and lists"),

  /** kustomize takes time that grows with the square of this. */
  objectsPerUnit: counted(10_000, "objects", "split it into several units"),
  /** Leaves room in a 400 KB item, in which the manifest's text is quoted. */
  liftedObject: kilobytes(300, "move its values or patches into files"),
  /** Leaves room in a 400 KB item for its address and attributes. */
  fleetObject: kilobytes(390, "move patches into their folders"),
  unitsPerCluster: counted(10_000, "units and sources", "merge or remove some"),
  unitDepth: counted(32, "levels", "declare it further up, and see that no unit renders copies of itself"),
  /** In base64, it still fits Lambda's 6 MiB. */
  webhook: mebibytes(4, "the commit arrives at its source's next interval, or by fairlead sync"),
  /** Flux's own limit. */
  hook: mebibytes(3, "send a smaller one, or wait for the source's next interval"),
} as const satisfies Record<string, Limit>;

export function overLimit(subject: string, { amount, fix }: Limit): string {
  return `${subject} is over the limit of ${amount}; ${fix}`;
}

/** @throws InputError that names the limit and the fix. */
export function assertWithin(limit: Limit, value: number, subject: string, file?: string): void {
  if (value > limit.max) throw new InputError({ code: "Invalid", file, message: overLimit(subject, limit) });
}
