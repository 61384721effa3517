import { declaredBy, type Receiver } from "../../api/flux-object.ts";
import { unitIdOf, unitRefOf } from "../../api/unit-id.ts";
import { InputError } from "../../diagnostics/errors.ts";
import { sha256 } from "../../formats/digest.ts";
import { asSecretData, type SecretUse } from "../../sources/remote/secret-uses.ts";
import type { Ledger } from "../../store/ledger/ledger.ts";
import { addressOf, type Hook, hookCallsOn, hooksAt, sealHooks } from "../../store/records/hooks.ts";
import { describeSecret } from "../../store/secrets/carried.ts";
import { fitsRecord, type Records, unlessNewer } from "../../store/table/records.ts";
import { remembered } from "../../system/cache.ts";
import type { PassContext } from "../context/pass-context.ts";
import { maskAbout } from "../secrets/clear-inputs.ts";
import { targetsOf } from "./targets.ts";

type Site = Pick<PassContext, "ports" | "ledger" | "secrets" | "assigned">;

/** A Receiver's path or, if it has none, why not. */
export type Served = { readonly path: string; readonly isSuspended: boolean } | { readonly fault: string };

const TOKEN: SecretUse = { name: "receiver", needs: (key) => ["token", "email", "audience"].includes(key) };

function receiversOn(ledger: Ledger): Receiver[] {
  return ledger.declarations.entries().flatMap(([id, { manifest, removed, refused }]) => {
    const object = unitRefOf(id).kind === "Receiver" && !removed && !refused ? declaredBy(manifest) : undefined;
    return object?.kind === "Receiver" ? [object] : [];
  });
}

/** @throws InputError */
async function secretOf({ secrets }: Site, { namespace, spec }: Receiver, warnings: string[]): Promise<Hook["secret"]> {
  if (spec.secretRef === undefined) return { token: "" };
  const { name, warning } = await secrets.find({ namespace, name: spec.secretRef.name }, TOKEN);
  if (warning) warnings.push(warning);
  const data = asSecretData(
    (await secrets.get(name)) ?? "",
    `${describeSecret(name)} must be a map with the key token`,
  );
  const lacking = (spec.type === "gcr" ? ["token", "email", "audience"] : ["token"]).find((key) => !data[key]);
  if (lacking) throw new InputError(`${describeSecret(name)} has no ${lacking}; add it`);
  return { token: data.token ?? "", email: data.email, audience: data.audience };
}

/** @throws InputError */
async function hookOf(site: Site, receiver: Receiver, warnings: string[]): Promise<{ path: string; hook: Hook }> {
  const { ledger } = site;
  const id = unitIdOf(receiver);
  const secret = await secretOf(site, receiver, warnings);
  const { targets, owners, isIncomplete, ...found } = targetsOf(ledger, site.assigned(), receiver);
  warnings.push(...found.warnings);
  const { type, events, oidcProviders } = receiver.spec;
  const holdsSecrets = [id, ...owners].some((one) => ledger.declarations.get(one)?.secrets !== undefined);
  const hook = { id, type, events, secret, oidcProviders, targets, isIncomplete, holdsSecrets };
  return { path: `/hook/${sha256(secret.token + receiver.name + receiver.namespace)}`, hook };
}

/** The cluster's status lists an address before a record is there, and until it has gone, so that none is ever left behind. */
async function storeHooks(
  records: Records,
  ledger: Ledger,
  wanted: ReadonlyMap<string, { sealed?: string }>,
): Promise<void> {
  const { hooks: before = [] } = ledger.status;
  if (before.length + wanted.size === 0) return;
  await ledger.updateStatus({ hooks: [...new Set([...before, ...wanted.keys()])].sort() });
  for (const address of ledger.status.hooks ?? [])
    await unlessNewer(records.update(hooksAt(address).ref(ledger.cluster), () => wanted.get(address)));
  await ledger.updateStatus({ hooks: wanted.size > 0 ? [...wanted.keys()].sort() : undefined });
}

/** Stores what `webhook` needs to serve the cluster's Receivers, and takes back what it needs no more. Answers by their ids. */
export async function publishReceivers(site: Site): Promise<Map<string, Served>> {
  const { ports, ledger } = site;
  const served = new Map<string, Served>();
  const byPath = new Map<string, Hook[]>();
  const wanted = new Map<string, { sealed?: string }>();
  for (const receiver of receiversOn(ledger)) {
    const id = unitIdOf(receiver);
    const warnings: string[] = [];
    try {
      const { path, hook } = await hookOf(site, receiver, warnings);
      const isSuspended = receiver.spec.suspend || ledger.interventions.suspensionOn(id) !== undefined;
      // Name and namespace are joined with nothing between, so two Receivers can have one path.
      const hooks = [...remembered(byPath, path, () => []), ...(isSuspended ? [] : [hook])];
      const record = hooks.length > 0 ? { sealed: await sealHooks(ports.secrets, path, hooks) } : {};
      if (!fitsRecord(record))
        throw new InputError("its resources do not fit a record; split it into several Receivers");
      wanted.set(await addressOf(ports.secrets, path), record);
      byPath.set(path, hooks);
      served.set(id, { path, isSuspended });
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      served.set(id, { fault: maskAbout(ledger, id, error.message) });
      warnings.push(`it is not served: ${error.message}`);
    }
    const status = {
      state: "Ready" as const,
      message: "",
      failures: 0,
      warnings: warnings.map((one) => maskAbout(ledger, id, one)),
    };
    if (!ledger.blocked(id) && !ledger.status.restraint)
      await ledger.statuses.update(id, () => (warnings.length > 0 ? status : undefined));
  }
  await storeHooks(ports.records, ledger, wanted);
  return served;
}

/** For a cluster that cannot be visited. Its token may be rotated meanwhile, or its Receiver removed, and nobody would know. */
export function pauseReceivers(records: Records, ledger: Ledger): Promise<void> {
  return storeHooks(records, ledger, new Map(ledger.status.hooks?.map((address) => [address, {}])));
}

/** For a cluster that has left the fleet. */
export async function withdrawReceivers(records: Records, ledger: Ledger): Promise<void> {
  await takeHookCalls(records, ledger);
  await storeHooks(records, ledger, new Map());
}

/** The ids of the units that Receivers have asked to reconcile since the last call. A cluster without any makes no request. */
export async function takeHookCalls(records: Records, { cluster, status }: Ledger): Promise<string[]> {
  if (status.hooks === undefined) return [];
  const ids = [...(await records.values(hookCallsOn(cluster))).keys()];
  // A call that this deletes unread came before the unit's run, which therefore answers it too.
  for (const id of ids) await records.delete(hookCallsOn(cluster).ref(id));
  return ids;
}
