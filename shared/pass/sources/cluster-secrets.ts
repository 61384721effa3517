import type { ObjectRef } from "../../api/manifest.ts";
import type { ClusterObjects } from "../../cluster/objects/objects.ts";
import { InputError } from "../../diagnostics/errors.ts";
import type { Ports } from "../../scheduling/ports.ts";
import type { Logins } from "../../sources/mirror/subscriber.ts";
import { FLEET_SECRET, findStored, secretNamesOf, storedRefOf } from "../../sources/remote/credentials.ts";
import { entriesFor, isSameSecret, LOGIN, PUBLIC_KEYS, type SecretUse } from "../../sources/remote/secret-uses.ts";
import { signersOf } from "../../sources/remote/signers.ts";
import { shortIdOf } from "../../store/records/cluster.ts";
import { type Carried, carriedRefOf, carry, type SecretRef, withCarried } from "../../store/secrets/carried.ts";
import { MAX_SECRET_BYTES, type Secrets } from "../../store/secrets/secrets.ts";
import type { Mirror } from "../../store/values/mirror.ts";
import { remembered } from "../../system/cache.ts";

/** The store has no such entry, and the cluster's Secret is missing or cannot be had. Something else may yet write it. */
export class NoSecretError extends InputError {
  /** Its key in the cluster's `awaitedSecrets`. */
  readonly id: string;

  constructor({ namespace, name }: SecretRef, message: string) {
    super(message);
    this.id = shortIdOf(`${namespace}/${name}`);
  }
}

/** The cluster did not say whether it has the Secret. */
export class UnreadSecretError extends NoSecretError {}

export interface FoundSecret {
  /** For `get`, and for a mirror or a recipient. */
  readonly name: string;
  /** Set if it is an entry of the store that hides a different Secret of the cluster. */
  readonly warning?: string | undefined;
}

/** With neither field, the cluster says that there is no such Secret. */
interface Reading {
  readonly data?: Record<string, string> | undefined;
  readonly fault?: string;
}

/** Nothing tells of a Secret that an operator in the cluster writes, so one that is awaited is looked for, less and less often. */
export function nextLookAtSecrets({ clock, timing }: Ports, since: number | undefined): number {
  if (since === undefined) return Number.POSITIVE_INFINITY;
  const now = clock.now();
  return Math.ceil(now + Math.min(timing.slowRetryMs, Math.max(timing.retryMs, (now - since) / 4)));
}

/** Each has a time of its own, so that one which stays away does not use up the patience for the next. */
export function awaitedSince(
  before: Readonly<Record<string, number>> | undefined,
  ids: readonly string[],
  now: number,
): Record<string, number> | undefined {
  return ids.length > 0 ? Object.fromEntries(ids.toSorted().map((id) => [id, before?.[id] ?? now])) : undefined;
}

function warningAbout({ namespace, name }: SecretRef, stored: string, hidden: readonly string[]): string {
  const differs = `the secret ${stored} is used, and differs from the cluster's Secret ${namespace}/${name}`;
  if (hidden.includes(FLEET_SECRET))
    return `${differs}; ${FLEET_SECRET} also opens the fleet repository, so it stays in the store: if it is out of date, run \`fairlead secret set ${stored}\``;
  const commands = hidden.map((one) => `\`fairlead secret delete ${one}\``).join(" and ");
  const reach = hidden.includes(`sources/${namespace}/${name}`) ? "have all clusters follow theirs" : "follow that";
  return `${differs}; to ${reach}, run ${commands}`;
}

/**
 * What a `secretRef` means on one cluster: an entry of the secret store, or else the cluster's own Secret, as in Flux.
 * Each Secret is read once, with Fairlead's rights, so callers must pass only the namespace of the object that names it.
 */
export class ClusterSecrets implements Secrets, Logins {
  /** The ids of the Secrets that were asked for since the last refresh, and could not be had. */
  readonly lacking = new Set<string>();
  /** Since the last refresh, a unit has written a Secret that had been read. */
  isOutdated = false;
  readonly #store: Secrets;
  readonly #cluster: string;
  readonly #objects: ClusterObjects;
  readonly #readings = new Map<string, Promise<Reading>>();
  readonly #found = new Map<string, Promise<FoundSecret>>();
  readonly #carried: Carried = {};

  constructor(store: Secrets, cluster: string, objects: ClusterObjects) {
    this.#store = store;
    this.#cluster = cluster;
    this.#objects = objects;
  }

  /** Later calls read the cluster and the store afresh. */
  refresh(): void {
    this.#readings.clear();
    this.#found.clear();
    this.lacking.clear();
    this.isOutdated = false;
  }

  noticeWritten(refs: readonly ObjectRef[]): void {
    this.isOutdated ||= refs.some((ref) => ref.kind === "Secret" && this.#readings.has(`${ref.namespace}/${ref.name}`));
  }

  /**
   * Only the entries that the use needs leave the cluster.
   * @throws NoSecretError, or UnreachableError if the whole cluster does not answer.
   */
  find(ref: SecretRef, use: SecretUse): Promise<FoundSecret> {
    return remembered(this.#found, `${ref.namespace}/${ref.name} ${use.name}`, () =>
      this.#find(ref, use).catch((error: unknown) => {
        if (error instanceof NoSecretError) this.lacking.add(error.id);
        throw error;
      }),
    );
  }

  /** The text of an entry of the store, or of a Secret that `find` has named. */
  get(name: string): Promise<string | undefined> {
    return withCarried(this.#store, this.#carried).get(name);
  }

  carriedOf(names: readonly (string | undefined)[]): Carried | undefined {
    const entries = Object.entries(this.#carried).filter(([name]) => names.includes(name));
    return entries.length > 0 ? Object.fromEntries(entries) : undefined;
  }

  async renew(mirror: Mirror): Promise<Mirror> {
    const present = async (name: string, use: SecretUse): Promise<string> => {
      const isGone = name !== FLEET_SECRET && storedRefOf(name) && (await this.#store.get(name)) === undefined;
      const ref = isGone ? storedRefOf(name) : carriedRefOf(name);
      return ref ? (await this.find(ref, use)).name : name;
    };
    const { secret, certSecret, signers } = mirror;
    const keys = signers && (await present(signers.secret, PUBLIC_KEYS));
    const others = keys && keys !== signers.secret ? await signersOf(this, keys, signers.signed) : undefined;
    return {
      ...mirror,
      secret: secret && (await present(secret, LOGIN)),
      certSecret: certSecret && (await present(certSecret, LOGIN)),
      signers: others ?? signers,
    };
  }

  async #find(ref: SecretRef, use: SecretUse): Promise<FoundSecret> {
    const { data, fault } = await this.#read(ref);
    const names = secretNamesOf(this.#cluster, ref.namespace, ref.name);
    const isSkipped = data !== undefined && (await this.#listsNone(names));
    const stored = isSkipped ? undefined : await findStored(this.#store, this.#cluster, ref);
    if (stored !== undefined) return { name: stored, warning: data && (await this.#compare(ref, use, stored, data)) };

    const secret = `the Secret ${ref.namespace}/${ref.name}`;
    if (fault !== undefined) throw new UnreadSecretError(ref, `${secret} cannot be read from the cluster: ${fault}`);
    if (data === undefined)
      throw new NoSecretError(
        ref,
        `${secret} is not in the cluster, and the secret store has neither ${names.join(" nor ")}`,
      );
    const text = JSON.stringify(entriesFor(use, data));
    if (Buffer.byteLength(text) > MAX_SECRET_BYTES)
      throw new NoSecretError(
        ref,
        `the credentials in ${secret} are larger than 64 KiB; keep only what this host needs`,
      );
    const { name, sealed } = await carry(this.#store, ref, text);
    this.#carried[name] = sealed;
    return { name };
  }

  #read({ namespace, name }: SecretRef): Promise<Reading> {
    return remembered(this.#readings, `${namespace}/${name}`, () =>
      this.#objects.dataOf({ kind: "Secret", namespace, name }).then(
        (data) => ({ data }),
        async (error: unknown) => ({ fault: await this.#objects.faultOf(error) }),
      ),
    );
  }

  /** A store that bills each read is not asked on every pass for entries that it has never had. */
  async #listsNone(names: readonly string[]): Promise<boolean> {
    for (const name of names) if ((await this.#store.isListed?.(name)) !== false) return false;
    return true;
  }

  async #compare(
    ref: SecretRef,
    use: SecretUse,
    stored: string,
    data: Record<string, string>,
  ): Promise<string | undefined> {
    if (isSameSecret(use, (await this.#store.get(stored)) ?? "", data)) return undefined;
    const [, shared] = secretNamesOf(this.#cluster, ref.namespace, ref.name);
    const beneath = stored === shared ? undefined : await this.#store.get(shared);
    const isInTheWay = beneath !== undefined && !isSameSecret(use, beneath, data);
    return warningAbout(ref, stored, isInTheWay ? [stored, shared] : [stored]);
  }
}
