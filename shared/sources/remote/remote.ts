import pMap from "p-map";
import { InputError, UnreachableError } from "../../diagnostics/errors.ts";
import { digestOf } from "../../formats/digest.ts";
import type { Json } from "../../formats/json.ts";
import type { Snapshot } from "../../formats/snapshot.ts";
import type { Finding } from "../../store/records/mirrors.ts";
import type { Head, Mirror, Selector } from "../../store/values/mirror.ts";
import type { Credentials } from "./credentials.ts";
import type { RemoteHttp } from "./http.ts";
import type { PublicKeys } from "./signers.ts";

export type Resolution = Pick<Head, "revision" | "pin">;

/** The content that a selector last yielded, from which the new content can be built cheaply. */
export interface Previous {
  readonly pin: Selector;
  load(): Promise<Snapshot | undefined>;
}

export interface RemoteCheck {
  readonly mirror: Mirror;
  readonly selectors: readonly Selector[];
  readonly signal: AbortSignal;
  /** What the last good check left. */
  readonly cache: Json | undefined;
  /** The keys of the mirror's signers. */
  readonly publicKeys: PublicKeys;
  readonly credentials: Credentials;
  /** It has the credentials' certificates, and ends with the signal. */
  readonly http: RemoteHttp;
}

/** A remote as one check saw it. Both calls throw InputError where trying again would not help. */
export interface Remote {
  /** How many selectors may be worked on at once. */
  readonly concurrency: number;
  /** What makes the next check cheaper. It is stored in clear, and may be lost. */
  readonly cache?: Json | undefined;
  resolve(selector: Selector): Promise<Resolution>;
  download(pin: Selector, previous: Previous | undefined): Promise<Snapshot>;
  /** Of a remote with a history: looks for a commit, or for a tag that is among the selectors, in the past of `commit`. */
  readonly search?: ((commit: string, sought: Selector) => Promise<Finding>) | undefined;
}

/** Asks for each selector. The remote as a whole fails only if none got an answer, since each has its own rights. */
export async function assertAnyAnswered(
  { selectors, signal }: RemoteCheck,
  ask: (selector: Selector) => Promise<unknown>,
): Promise<void> {
  const outcomes = await pMap(selectors, (selector) => ask(selector).catch((error: unknown) => error), {
    concurrency: 4,
  });
  signal.throwIfAborted();
  if (outcomes.length > 0 && outcomes.every((outcome) => outcome instanceof UnreachableError)) throw outcomes[0];
}

/** What was downloaded is not what was promised. The same pin may yet give the right content at the next check. */
export class CorruptDownloadError extends InputError {}

export function digestMismatch(name: string, actual: string, expected: string): CorruptDownloadError {
  return new CorruptDownloadError(`${name} has the digest ${actual}, not ${expected} as listed; publish it again`);
}

/** Content, with the pin that yields exactly it. */
export interface Download {
  readonly pin: Selector;
  readonly snapshot: Snapshot;
}

/** The chart has the name and the version that its index lists, but another digest. */
export class StaleDigestError extends CorruptDownloadError {
  readonly served: Download;

  constructor(mismatch: CorruptDownloadError, served: Download) {
    super(mismatch.message);
    this.served = served;
  }
}

/** Downloads what a selector resolved to. Unless the selector is a pin itself, a chart may have another digest than listed. */
export async function downloadResolved(
  remote: Remote,
  selector: Selector,
  pin: Selector,
  previous?: Previous,
): Promise<Download> {
  try {
    return { pin, snapshot: await remote.download(pin, previous) };
  } catch (error) {
    if (error instanceof StaleDigestError && digestOf(selector) !== digestOf(pin)) return error.served;
    throw error;
  }
}
