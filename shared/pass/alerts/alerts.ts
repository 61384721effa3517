import pMap from "p-map";
import { type Alert, declaredBy } from "../../api/flux-object.ts";
import { isNotifier, providerTypeSchema, unsupportedIn } from "../../api/notification.ts";
import type { Settings } from "../../api/settings.ts";
import { describeUnit, unitIdOf } from "../../api/unit-id.ts";
import { InputError } from "../../diagnostics/errors.ts";
import { digestOf } from "../../formats/digest.ts";
import type { NotifyPorts } from "../../notify/deliver.ts";
import { endpointOf } from "../../notify/endpoint.ts";
import { type Condition, inDoubt, newsOf } from "../../notify/news.ts";
import { type Recipient, sealRecipient } from "../../notify/recipient.ts";
import { wake } from "../../scheduling/wake.ts";
import type { Ledger } from "../../store/ledger/ledger.ts";
import type { UnitStatus } from "../../store/records/cluster.ts";
import type { Assignment } from "../../store/records/fleet.ts";
import { kindStateOf } from "../../store/records/kind-state.ts";
import { type Notice, noticesFrom, toldSchema } from "../../store/records/notices.ts";
import { unlessNewer } from "../../store/table/records.ts";
import { recipientKey } from "../../store/values/key.ts";
import { maskAbout } from "../secrets/clear-inputs.ts";
import { filterOf, providerIdOf, subjectsOf } from "./audience.ts";
import { conditionOf, metadataOf, usedSourcesOf } from "./conditions.ts";
import { providerSecretsOf } from "./provider-secrets.ts";

interface Site {
  readonly ports: NotifyPorts;
  readonly ledger: Ledger;
}

const WRITE_CONCURRENCY = 16;

function note({ statuses }: Ledger, id: string, fields: Pick<UnitStatus, "kindState" | "warnings">): Promise<void> {
  return statuses.update(id, (before) => ({ state: "Ready", message: "", failures: 0, ...before, ...fields }));
}

/** Undefined while the Provider is suspended. @throws InputError if nothing could be sent through it. */
async function recipientOf({ ports: { secrets }, ledger }: Site, id: string): Promise<Recipient | undefined> {
  try {
    const { manifest, invalid } = ledger.declarations.get(id) ?? {};
    const provider = declaredBy(manifest);
    if (!manifest || provider?.kind !== "Provider") {
      throw new InputError(invalid === undefined ? "it does not exist" : "it is invalid");
    }
    const { address, channel, username, suspend } = provider.spec;
    if (suspend) return undefined;
    const unsupported = unsupportedIn(manifest);
    if (unsupported) throw new InputError(unsupported);
    const type = providerTypeSchema.parse(provider.spec.type);
    const found = await providerSecretsOf(secrets, ledger, provider);
    const timeoutMs = provider.spec.timeout;
    const recipient = { provider: id, type, address, channel, username, timeoutMs, ...found };
    await endpointOf(secrets, recipient);
    return recipient;
  } catch (error) {
    throw error instanceof InputError ? new InputError(`${describeUnit(id)}: ${error.message}`) : error;
  }
}

/** A newer notice replaces one of the same subject and severity, so a provider that stays down fills nothing up. */
async function enqueue({ ports }: Site, recipientId: string, notices: readonly Notice[]): Promise<void> {
  if (notices.length === 0) return;
  const store = async (notice: Notice): Promise<void> => {
    const ref = noticesFrom(recipientId, notice).ref(digestOf([notice.subject, notice.severity]));
    // A recovery that has not gone out yet must still end its incident.
    const afterFailure = notice.afterFailure || (await ports.records.read(ref))?.value.afterFailure === true;
    await ports.records.overwrite(ref, { ...notice, afterFailure });
  };
  await pMap(notices, (notice) => unlessNewer(store(notice)), { concurrency: WRITE_CONCURRENCY });
  await wake(ports, recipientKey(recipientId));
}

/** Takes back what an Alert's last recipient has not been sent, and passes it to the next, if there is one. */
async function redirect(site: Site, alert: string, next?: { id: string; sealed: string }): Promise<void> {
  const { ports, ledger } = site;
  const last = kindStateOf(toldSchema.partial(), ledger.statuses.get(alert)).recipient;
  if (last === undefined || last === next?.id) return;
  const collection = noticesFrom(last, { cluster: ledger.cluster, alert });
  const { found } = await ports.records.list(collection);
  if (next) {
    const moved = [...found.values()].map(({ value }) => ({ ...value, recipient: next.sealed }));
    await enqueue(site, next.id, moved);
  }
  for (const id of found.keys()) await ports.records.delete(collection.ref(id));
  if (found.size > 0) await wake(ports, recipientKey(last));
}

async function runAlert(site: Site, settings: Settings, alert: Alert): Promise<void> {
  const { ports, ledger } = site;
  const id = unitIdOf(alert);
  const recipient = alert.spec.suspend ? undefined : await recipientOf(site, providerIdOf(alert));
  if (recipient === undefined) return note(ledger, id, { warnings: undefined });
  const wants = filterOf(alert.spec);
  const to = await sealRecipient(ports.secrets, recipient);
  await redirect(site, id, to);

  const sources = usedSourcesOf(ledger);
  const conditions = new Map<string, Condition | undefined>();
  for (const subject of subjectsOf(ledger, settings, alert, sources.keys())) {
    conditions.set(subject, await conditionOf(ports.records, ledger, subject, sources.get(subject)));
  }
  const before = kindStateOf(toldSchema.partial(), ledger.statuses.get(id)).subjects;
  const news = newsOf(before, conditions, { type: recipient.type, wants });
  if (news.changes.length > 0)
    await note(ledger, id, { kindState: { recipient: to.id, subjects: inDoubt(before, news) } });

  const { eventMetadata, summary } = alert.spec;
  const metadata = metadataOf(ledger, id, Object.entries({ ...eventMetadata, ...(summary && { summary }) }));
  const origin = {
    recipient: to.sealed,
    cluster: ledger.cluster,
    alert: id,
    alertKeys: Object.keys(metadata),
    at: ports.clock.now(),
  };
  const notices = news.changes.map((it) => ({ ...it, ...origin, metadata: { ...it.metadata, ...metadata } }));
  await enqueue(site, to.id, notices);
  await note(ledger, id, { kindState: { recipient: to.id, subjects: news.after }, warnings: undefined });
}

/** Drops the records and the unsent notices of the Alerts that `isGone` selects. */
export async function forgetAlerts(site: Site, isGone: (id: string) => boolean): Promise<void> {
  for (const [id] of site.ledger.statuses.entries()) {
    if (!isNotifier(id) || !isGone(id)) continue;
    await redirect(site, id);
    await site.ledger.statuses.delete(id);
  }
}

/**
 * Compares the cluster's state with what each of its Alerts has told, and leaves the differences for `notify`. It calls
 * no provider and, on a cluster with no Alert, nothing at all.
 */
export async function runAlerts(ports: NotifyPorts, ledger: Ledger, { settings, mode }: Assignment): Promise<void> {
  const site = { ports, ledger };
  // Flux still speaks for a cluster that is only observed.
  const observing = mode === "Observe" || ledger.status.restraint !== undefined;
  await forgetAlerts(site, (id) => observing || !(ledger.declarations.get(id) || ledger.blocked(id)));
  if (observing) return;
  for (const [id, { manifest }] of ledger.declarations.entries()) {
    const alert = isNotifier(id) && !ledger.blocked(id) ? declaredBy(manifest) : undefined;
    if (alert?.kind !== "Alert") continue;
    await runAlert(site, settings, alert).catch((error: unknown) => {
      if (!(error instanceof InputError)) throw error;
      const why = maskAbout(ledger, [id, providerIdOf(alert)], error.message);
      return note(ledger, id, { warnings: [`nothing is sent: ${why}`] });
    });
  }
}
