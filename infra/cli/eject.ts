import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describeObject, type Manifest, refOf } from "../../shared/api/manifest.ts";
import { describeUnit } from "../../shared/api/unit-id.ts";
import { type FluxController, fluxControllersOf } from "../../shared/cluster/objects/flux-controllers.ts";
import { InputError } from "../../shared/diagnostics/errors.ts";
import { digestOf } from "../../shared/formats/digest.ts";
import { valueAt } from "../../shared/formats/json.ts";
import { stringifyYaml } from "../../shared/formats/yaml/write.ts";
import { KINDS } from "../../shared/kinds/registry.ts";
import { handBack } from "../../shared/operate/handover/eject.ts";
import { type Ejection, type EjectionSite, planEjection } from "../../shared/operate/handover/eject-plan.ts";
import { byId, readFluxObjects } from "../../shared/operate/handover/flux-objects.ts";
import { resumeCommandsOf, withMarks } from "../../shared/operate/handover/marks.ts";
import { requireAssignment } from "../../shared/operate/scope.ts";
import type { Ports } from "../../shared/scheduling/ports.ts";
import { wake } from "../../shared/scheduling/wake.ts";
import { Ledger } from "../../shared/store/ledger/ledger.ts";
import { clusterStatusRef } from "../../shared/store/records/cluster.ts";
import { handoverRef } from "../../shared/store/records/handover.ts";
import { clusterKey } from "../../shared/store/values/key.ts";
import { pollUntil } from "../../shared/system/clock.ts";
import { secretStore } from "../../shared/wiring/secret-store.ts";
import { openBackend } from "./backend.ts";
import { type AccessOptions, type Site, withCluster } from "./cluster-access.ts";
import { confirm, formatSection, oneLine, printJson, progress } from "./print.ts";

export interface EjectOptions extends AccessOptions {
  readonly out?: string;
  readonly yes?: boolean;
  readonly dryRun?: boolean;
  readonly timeout: number;
}

/** A pass records its restraint before it runs a unit, and only one pass runs at a time. */
async function enterStage(ports: Ports, cluster: string, stage: "ejecting" | "ejected", timeoutMs: number) {
  const { records, clock } = ports;
  await records.overwrite(handoverRef(cluster), { stage });
  await wake(ports, clusterKey(cluster));
  const isThere = async (): Promise<boolean> => (await records.get(clusterStatusRef(cluster)))?.restraint === stage;
  if (await pollUntil(clock, clock.now() + timeoutMs, isThere)) return;
  throw new Error(`a pass over ${cluster} has not ended; see \`fairlead status\`, and run the command again`);
}

async function plan({ records }: Ports, { cluster, objects }: Site): Promise<[EjectionSite, Ejection]> {
  const controllers = await fluxControllersOf(objects);
  if (controllers.some(({ writes, replicas }) => writes && replicas > 0))
    throw new InputError(`Flux runs in ${cluster} already, so there is nothing to give back`);
  const ports = { records, secrets: secretStore() };
  const ledger = await Ledger.open(ports, cluster, KINDS);
  const { fault } = ledger.status;
  if (fault?.state === "Held") throw new InputError(`${cluster} cannot be ejected while it is Held: ${fault.message}`);
  const site = { ledger, objects, controllers, assignment: await requireAssignment(records, cluster) };
  return [site, await planEjection(ports, site)];
}

function previewOf({ handed, secrets, changes, warnings }: Ejection) {
  const suspended = handed.flatMap(({ id, manifest, why, isSuspendedByHand }) =>
    why !== undefined || isSuspendedByHand
      ? [{ unit: describeUnit(id), why: why ?? "it was suspended by hand", resume: resumeCommandsOf(manifest) }]
      : [],
  );
  return { changes, suspended, secrets: secrets.map((secret) => describeObject(refOf(secret))), warnings };
}
type Preview = ReturnType<typeof previewOf>;

function printPreview({ changes, suspended, secrets, warnings }: Preview, write: (line: string) => void): void {
  const sections = {
    "Flux may change": changes,
    "Suspended under Flux": suspended.map(({ unit, why }) => `${unit}: ${why}`),
    "Created from the secret store": secrets,
  };
  if (changes.length === 0) write("Flux would change nothing that is deployed.");
  for (const [title, lines] of Object.entries(sections)) if (lines.length > 0) write(formatSection(title, lines));
  for (const warning of warnings) progress(oneLine(`warning: ${warning}`));
}

function stepsFor(controllers: readonly FluxController[]): string[] {
  if (controllers.length === 0) return ["flux install"];
  return controllers
    .toReversed()
    .map(({ namespace, name }) => `kubectl -n ${namespace} scale deployment ${name} --replicas=1`);
}

/** A copy of what the cluster now holds. A file of an earlier ejection must not pass for a part of it. */
async function writeCopy(directory: string, { objects }: EjectionSite, { handed }: Ejection): Promise<string[]> {
  const live = byId(await readFluxObjects(objects));
  const written = handed.filter(({ isLeftAsItIs }) => !isLeftAsItIs);
  const inventories = written.flatMap(({ id, manifest: { apiVersion, kind, metadata } }): Manifest[] => {
    const inventory = kind === "Kustomization" && valueAt(live.get(id), "status", "inventory");
    const named = { namespace: metadata.namespace, name: metadata.name };
    return inventory ? [{ apiVersion, kind, metadata: named, status: { inventory } }] : [];
  });
  await mkdir(directory, { recursive: true, mode: 0o700 });
  const files: string[] = [];
  for (const [name, manifests] of Object.entries({
    objects: written.map((one) => withMarks(one.manifest, one)),
    inventories,
  })) {
    const path = join(directory, `${name}.yaml`);
    await rm(path, { force: true });
    if (manifests.length === 0) continue;
    await writeFile(path, manifests.map((manifest) => `---\n${stringifyYaml(manifest)}`).join(""), { mode: 0o600 });
    files.push(path);
  }
  return files;
}

function printSteps(cluster: string, steps: readonly string[], { suspended }: Preview): void {
  console.log(formatSection(`Fairlead now only observes ${cluster}. To start Flux, run against that cluster`, steps));
  const commands = suspended.flatMap(({ resume }) => resume);
  if (commands.length > 0) console.log(formatSection("Later, for each that is to follow Git again", commands));
}

export async function eject(cluster: string, options: EjectOptions): Promise<void> {
  const ports = await openBackend(options);
  const isJson = options.output === "json";
  const write = isJson ? progress : console.log;
  await withCluster(ports, cluster, options, async (access) => {
    const shown = previewOf((await plan(ports, access))[1]);
    printPreview(shown, write);
    // Without a terminal there is nobody to ask.
    const asks = !options.yes && process.stdin.isTTY;
    if (options.dryRun || (asks && !(await confirm(`Stop writing to ${cluster}, and prepare it for Flux?`)))) {
      if (!options.dryRun) process.exitCode = 1;
      if (isJson) printJson({ cluster, ejected: false, ...shown, files: [], steps: [] });
      return;
    }
    progress(`Stopping all writes to ${cluster}…`);
    await enterStage(ports, cluster, "ejecting", options.timeout);
    const [site, ejection] = await plan(ports, access);
    const preview = previewOf(ejection);
    if (digestOf(preview) !== digestOf(shown)) {
      write(`${cluster} has changed meanwhile.`);
      printPreview(preview, write);
    }
    progress("Handing the objects and releases back…");
    await handBack(site, ejection, ports.clock);
    const files = await writeCopy(options.out ?? `${cluster}-flux`, site, ejection);
    await enterStage(ports, cluster, "ejected", options.timeout);
    const steps = stepsFor(site.controllers);
    if (isJson) printJson({ cluster, ejected: true, ...preview, files, steps });
    else printSteps(cluster, steps, preview);
  });
}
