import { describeObject, type Manifest, refOf } from "../../shared/api/manifest.ts";
import { writeEach } from "../../shared/cluster/objects/objects.ts";
import { InputError } from "../../shared/diagnostics/errors.ts";
import { formatDuration } from "../../shared/formats/duration.ts";
import { importInventories, obstacleToAdopting, stopControllers } from "../../shared/operate/handover/adopt.ts";
import { leftoversAmong, readFluxObjects, stripFinalizers } from "../../shared/operate/handover/flux-objects.ts";
import { removeMarks } from "../../shared/operate/handover/marks.ts";
import { keepSuspensions } from "../../shared/operate/handover/suspensions.ts";
import { describeIntervention } from "../../shared/operate/status/cluster-state.ts";
import type { ClusterReport } from "../../shared/operate/status/reports.ts";
import { readClusterStatus } from "../../shared/operate/status/status.ts";
import { syncInOrder } from "../../shared/operate/sync.ts";
import type { Ports } from "../../shared/scheduling/ports.ts";
import { declarationsOf } from "../../shared/store/records/cluster.ts";
import { assignments } from "../../shared/store/records/fleet.ts";
import { handoverRef } from "../../shared/store/records/handover.ts";
import { pollUntil } from "../../shared/system/clock.ts";
import { secretStore } from "../../shared/wiring/secret-store.ts";
import { openBackend } from "./backend.ts";
import { type AccessOptions, type Site, withCluster } from "./cluster-access.ts";
import { confirm, formatSection, oneLine, printJson, progress } from "./print.ts";
import { formatChanges } from "./status.ts";

export interface AdoptOptions extends AccessOptions {
  readonly yes?: boolean;
  readonly force?: boolean;
  readonly timeout: number;
}

interface Adoption extends Site {
  readonly ports: Ports;
  readonly options: AdoptOptions;
}

interface Comparison {
  readonly changes: string[];
  /** Units that could not be compared. */
  readonly faults: string[];
  /** The suspensions and pins that stay in force. */
  readonly stopped: string[];
  readonly warnings: string[];
}

async function settle({ ports, cluster, options }: Adoption): Promise<ClusterReport | undefined> {
  if (!(await syncInOrder(ports, [cluster], ports.clock.now() + options.timeout, progress))) {
    throw new Error(`${cluster} is still under way after ${formatDuration(options.timeout)}; run the command again`);
  }
  return readClusterStatus(ports, cluster);
}

async function declaredOn({ ports, cluster }: Adoption): Promise<Set<string>> {
  return new Set((await ports.records.values(declarationsOf(cluster))).keys());
}

async function importAll(adoption: Adoption, fluxObjects: readonly Manifest[]): Promise<void> {
  const declared = await declaredOn(adoption);
  await importInventories(adoption.ports.records, { ...adoption, declared }, fluxObjects);
  await keepSuspensions({ ...adoption.ports, secrets: secretStore() }, adoption.cluster, fluxObjects);
}

/** Writes to Fairlead's own state alone. Deletions need Flux's inventories to show. */
async function compare(adoption: Adoption): Promise<Comparison> {
  const fluxObjects = await readFluxObjects(adoption.objects);
  if ((await settle(adoption))?.restraint) await importAll(adoption, fluxObjects);
  const report = await settle(adoption);
  if (report === undefined || ["Invalid", "Unreachable"].includes(report.state)) {
    throw new InputError(`Fairlead cannot work on ${adoption.cluster}: ${report?.message}`);
  }
  const name = (object: Manifest): string => describeObject(refOf(object));
  return {
    changes: formatChanges({ ...report, units: report.units.filter(({ state }) => state !== "Suspended") }),
    faults: report.units
      .filter(({ state }) => state !== "Ready" && state !== "Suspended")
      .map((unit) => `${describeObject(unit)}: ${unit.message}`),
    stopped: (report.interventions ?? []).map(describeIntervention),
    warnings: leftoversAmong(fluxObjects, await declaredOn(adoption)).map(
      (one) => `${name(one)} is not in Git, so nothing will keep it up`,
    ),
  };
}

function printComparison({ changes, faults, stopped, warnings }: Comparison, write: (line: string) => void): void {
  const sections = {
    "Would change": changes,
    "Cannot be compared": faults,
    "Stays stopped": stopped,
    Warnings: warnings,
  };
  if (changes.length === 0) write("No compared object would change.");
  for (const [title, lines] of Object.entries(sections)) {
    if (lines.length > 0) write(formatSection(title, lines));
  }
}

/** Undefined if Flux may be stopped, once a person at the terminal has agreed. */
async function refusalOf(adoption: Adoption, { faults }: Comparison): Promise<string | undefined> {
  const { ports, cluster, options } = adoption;
  // The comparison has had the fleet repository read anew.
  const assignment = await ports.records.get(assignments.ref(cluster));
  const obstacle = obstacleToAdopting(assignment, await declaredOn(adoption));
  if (obstacle) return `Flux was not stopped, since nothing would deploy to ${cluster} in its place: ${obstacle}.`;
  if (faults.length > 0 && !options.force)
    return "Flux was not stopped. Mend those units, or give --force to take them over as they are.";
  return options.yes || process.stdin.isTTY ? undefined : "Flux was not stopped. Give --yes to go on.";
}

async function stopFlux({ ports, objects, options }: Adoption): Promise<void> {
  let running: string[] = [];
  const hasStopped = async (): Promise<boolean> => {
    running = (await stopControllers(objects)).map(describeObject);
    return running.length === 0;
  };
  progress("Stopping Flux…");
  if (await pollUntil(ports.clock, ports.clock.now() + options.timeout, hasStopped)) return;
  throw new Error(`${running.join(" and ")} did not stop; see what starts it, and run the command again`);
}

/** The record keeps the engine from writing until every step is done, and every step is safe to repeat. */
async function takeOver(adoption: Adoption): Promise<ClusterReport | undefined> {
  const { records } = adoption.ports;
  await records.overwrite(handoverRef(adoption.cluster), { stage: "adopting" });
  await stopFlux(adoption);
  const fluxObjects = await readFluxObjects(adoption.objects);
  await settle(adoption);
  await importAll(adoption, fluxObjects);
  await stripFinalizers(adoption.objects, fluxObjects);
  await writeEach(fluxObjects, (object) => removeMarks(adoption.objects, object));
  await records.delete(handoverRef(adoption.cluster));
  progress("Taking over the objects and releases…");
  return settle(adoption);
}

/** A suspension keeps a cluster from being Ready, and is no fault of the adoption. */
function isInOrder(report: ClusterReport | undefined): boolean {
  if (report?.interventions === undefined || report.restraint || report.overwrites) return report?.state === "Ready";
  const isStopped = report.state === "Held" || report.state === "Suspended";
  return isStopped && report.units.every(({ state }) => state === "Ready" || state === "Suspended");
}

export async function adopt(cluster: string, options: AdoptOptions): Promise<void> {
  const ports = await openBackend(options);
  await withCluster(ports, cluster, options, async (site) => {
    const adoption = { ...site, ports, options };
    // No pass compares anything while an ejection is unfinished.
    await ports.records.update(handoverRef(cluster), (now) =>
      now?.stage === "ejecting" ? { stage: "ejected" as const } : now,
    );
    const found = await compare(adoption);
    printComparison(found, options.output === "json" ? progress : console.log);
    const refusal = await refusalOf(adoption, found);
    if (refusal) progress(refusal);
    const adopted = !refusal && (options.yes || (await confirm(`Stop Flux and take ${cluster} over?`)));
    const report = adopted ? await takeOver(adoption) : undefined;
    if (!isInOrder(report)) process.exitCode = 1;
    if (options.output === "json")
      printJson({ cluster, adopted, ...found, state: report?.state, message: report?.message });
    else if (report)
      console.log(oneLine(`Flux is stopped. ${cluster} is ${report.state}${report.message && `: ${report.message}`}.`));
  });
}
