import { z } from "zod";
import { declaredBy, type Provider } from "../../api/flux-object.ts";
import { isNotifier } from "../../api/notification.ts";
import { unitIdOf } from "../../api/unit-id.ts";
import type { ClusterObjects } from "../../cluster/objects/objects.ts";
import { InputError } from "../../diagnostics/errors.ts";
import { digestOf } from "../../formats/digest.ts";
import type { NotifyPorts } from "../../notify/deliver.ts";
import { PROVIDER } from "../../notify/endpoint.ts";
import type { Recipient } from "../../notify/recipient.ts";
import { findStored } from "../../sources/remote/credentials.ts";
import type { Ledger } from "../../store/ledger/ledger.ts";
import { kindStateOf } from "../../store/records/kind-state.ts";
import { carriedSchema } from "../../store/secrets/carried.ts";
import type { Secrets } from "../../store/secrets/secrets.ts";
import { maskAbout } from "../secrets/clear-inputs.ts";
import { ClusterSecrets, nextLookAtSecrets, UnreadSecretError } from "../sources/cluster-secrets.ts";

/** What a Provider's references meant when the cluster last answered. An Alert must also tell that it no longer does. */
const readingSchema = z
  .object({
    /** The digest of the references. */
    refs: z.string(),
    found: z.object({ secret: z.string(), certSecret: z.string(), carried: carriedSchema }).partial(),
    fault: z.object({ message: z.string(), since: z.number() }),
  })
  .partial();
type Reading = z.output<typeof readingSchema>;
type Found = Pick<Recipient, "secret" | "certSecret" | "carried">;

function refsOf({ spec }: Provider): string {
  return digestOf([spec.secretRef, spec.certSecretRef]);
}

/** Empty if the Provider has named other Secrets since. */
function lastReadingOf(ledger: Ledger, provider: Provider): Reading {
  const reading = kindStateOf(readingSchema, ledger.statuses.get(unitIdOf(provider)));
  return reading.refs === refsOf(provider) ? reading : {};
}

async function findBoth({ spec }: Provider, find: (name: string) => Promise<string>): Promise<Found> {
  return {
    secret: spec.secretRef && (await find(spec.secretRef.name)),
    certSecret: spec.certSecretRef && (await find(spec.certSecretRef.name)),
  };
}

/** The Provider's secrets as they were last read. It asks nothing of the cluster. @throws InputError if one is lacking. */
export async function providerSecretsOf(store: Secrets, ledger: Ledger, provider: Provider): Promise<Found> {
  const { found, fault } = lastReadingOf(ledger, provider);
  if (found) return found;
  const { namespace } = provider;
  return findBoth(provider, async (name) => {
    const stored = await findStored(store, ledger.cluster, { namespace, name });
    if (stored !== undefined) return stored;
    throw new InputError(fault?.message ?? `the Secret ${namespace}/${name} has not been read from the cluster yet`);
  });
}

async function read(ports: NotifyPorts, ledger: Ledger, secrets: ClusterSecrets, provider: Provider): Promise<Reading> {
  const id = unitIdOf(provider);
  const last = lastReadingOf(ledger, provider);
  const warnings = new Set<string>();
  const reading = await findBoth(provider, async (name) => {
    const found = await secrets.find({ namespace: provider.namespace, name }, PROVIDER);
    if (found.warning) warnings.add(maskAbout(ledger, id, found.warning));
    return found.name;
  }).then(
    (names): Reading => {
      const carried = secrets.carriedOf([names.secret, names.certSecret]);
      return carried ? { found: { ...names, carried } } : {};
    },
    (error: unknown): Reading => {
      if (!(error instanceof InputError)) throw error;
      const fault = { message: maskAbout(ledger, id, error.message), since: last.fault?.since ?? ports.clock.now() };
      return { fault, found: error instanceof UnreadSecretError ? last.found : undefined };
    },
  );
  const kindState = { ...reading, refs: refsOf(provider) };
  const status = { state: "Ready" as const, message: "", failures: 0, kindState, warnings: [...warnings] };
  await ledger.statuses.update(id, () => (reading.found || reading.fault || warnings.size > 0 ? status : undefined));
  return reading;
}

/** Keeps a sealed copy of each Provider's Secrets in its status. Answers when to look again for one that is lacking. */
export async function readProviderSecrets(
  ports: NotifyPorts,
  ledger: Ledger,
  objects: ClusterObjects,
): Promise<number> {
  const secrets = new ClusterSecrets(ports.secrets, ledger.cluster, objects);
  let lookAt = Number.POSITIVE_INFINITY;
  // Nothing is sent for a cluster that is only observed.
  if (ledger.status.restraint) return lookAt;
  for (const [id, { manifest }] of ledger.declarations.entries()) {
    const provider = isNotifier(id) && !ledger.blocked(id) ? declaredBy(manifest) : undefined;
    if (provider?.kind !== "Provider") continue;
    const { fault } = await read(ports, ledger, secrets, provider);
    if (!provider.spec.suspend) lookAt = Math.min(lookAt, nextLookAtSecrets(ports, fault?.since));
  }
  return lookAt;
}
