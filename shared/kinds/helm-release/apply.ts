import { isSameHistory } from "../../api/helm-release.ts";
import { changedPaths } from "../../cluster/objects/content.ts";
import { FLUX_HELM_MANAGER, HELM_MANAGER } from "../../cluster/objects/managed-fields.ts";
import { InputError } from "../../diagnostics/errors.ts";
import { digestOf } from "../../formats/digest.ts";
import { flagsOfValues } from "../../render/flux/controller-flags.ts";
import { chartWarningOf } from "../../render/flux/installation.ts";
import type { Change } from "../../store/records/handover.ts";
import { isApplied } from "../../store/records/unit-report.ts";
import type { Waiting } from "../../store/values/waiting.ts";
import { deferToDependencies } from "../common/changed-references.ts";
import { firstFew, type Outcome, READY } from "../common/outcome.ts";
import { uninstallToReinstall } from "./deletions.ts";
import { deployRelease } from "./deploy.ts";
import { whyFailed } from "./failed-revision.ts";
import { isNearExpiry } from "./generated/certificates.ts";
import { isRetryDue, nextReleaseStep, type ReleaseStep } from "./helm/release-step.ts";
import { chartOf, confirmedLabels, isDeployedFrom, isMadeByUs, ownerOf } from "./helm/revision-labels.ts";
import { type Revision, revisionOf, type StoredRelease, secretOf } from "./helm/storage.ts";
import { endPending, interruptibly } from "./interruption.ts";
import { trackRelease } from "./inventory.ts";
import { actionOf, failed, judge, watch } from "./judge.ts";
import { Release, valuesOf } from "./release.ts";
import { countFailure, remediate } from "./remediate.ts";
import { compareHistory, compareRelease, type Run, refusalForRival } from "./state.ts";

/** Pending, uninstall, deploy, count, remediate and stay failed, with room to spare. */
const MAX_STEPS = 8;

/**
 * The good revision, if one list shared by all releases shows that it is still the latest, and from these inputs. Helm
 * goes on calling it deployed after a later one has failed.
 */
async function settledRevision(release: Release): Promise<number | undefined> {
  const { run, record, ref, inputs } = release;
  const { good, attempt, failure } = record;
  const isUnchanged = run.state.release?.inputs === record.inputs && record.chart?.content === inputs.chart.content;
  const hasWork = attempt !== undefined || failure !== undefined || record.redeploy !== undefined;
  if (good === undefined || hasWork || !isUnchanged || !isApplied(run.status)) return undefined;
  if ((record.expiry && isNearExpiry(record.expiry, run.ports.clock.now())) || !run.inventory.isIntact())
    return undefined;
  const revisions = run.listCache("owner=helm,status!=superseded", "metadata");
  if (await revisions.listed(secretOf(ref, good + 1))) return undefined;
  const secret = await revisions.get(secretOf(ref, good));
  const revision = secret && revisionOf(secret);
  const labels = revision && confirmedLabels(inputs, revision);
  const agrees =
    revision?.status === "deployed" && digestOf({ ...revision.labels, ...labels }) === digestOf(revision.labels);
  return agrees ? good : undefined;
}

/** Undefined if another step must follow. */
async function take(release: Release, step: ReleaseStep, latest?: StoredRelease): Promise<Outcome | undefined> {
  if ((step.do === "deploy" || step.do === "judge") && latest?.serverSide && !isMadeByUs(latest)) {
    // A field that Flux's controller still owned would survive the upgrade that drops it.
    const refs = await release.refsIn(latest);
    await release.run.objects.handOverFields(refs, { from: FLUX_HELM_MANAGER, to: HELM_MANAGER });
  }
  switch (step.do) {
    case "judge":
      return judge(release, step.latest);
    case "stayFailed":
      return failed(release);
    case "refuse": {
      const found = `a release ${release.ref.name} exists for the namespace ${step.latest.namespace}`;
      throw new InputError(`${found}; uninstall it, or set another releaseName`);
    }
    case "endPending":
      return endPending(release, step.latest);
    case "uninstall": {
      const result = await uninstallToReinstall(release, release.ref);
      return typeof result === "object" ? result : undefined;
    }
    case "deploy": {
      const waiting = await deployRelease({ release, action: step.action, latest });
      if (waiting === undefined) release.note({ redeploy: undefined });
      return waiting;
    }
    case "countFailure": {
      const { revision } = step.latest;
      countFailure(release, actionOf(release, revision), revision, await whyFailed(release, step.latest));
      return undefined;
    }
    case "remediate":
      return remediate(release, latest);
  }
}

/** Answers a wait if the step would change the release, and must wait for a check of the remotes. */
async function recheckBefore(
  { run, ref, stored }: Release,
  step: ReleaseStep,
  history: readonly Revision[],
): Promise<Waiting | undefined> {
  if (step.do === "judge" || step.do === "stayFailed") return undefined;
  // The hold on a whole cluster has dealt with the history of a release that was deployed to the former one.
  const last =
    run.rights.remote || (stored.release?.good ?? stored.release?.attempted) === undefined ? history.at(-1) : undefined;
  const held = last && (await run.ask.toOverwrite([secretOf(ref, last.revision)]));
  if (held) return held;
  return run.ask.toWrite(compareHistory({ id: run.id, state: stored }, ref, history));
}

/** For a release that has another name or namespace now. The old one stays until the chart for the new one is at hand. */
async function uninstallFormer(release: Release): Promise<Waiting | undefined> {
  const { run, ref } = release;
  if (isSameHistory(release.record.ref, ref)) return undefined;
  const recheck = await run.ask.toWrite(await compareRelease(run));
  const chart = recheck ?? (await release.chart.open());
  const result = "for" in chart ? chart : await uninstallToReinstall(release, release.record.ref);
  if (typeof result === "object") return result;
  release.note({ ref, good: undefined, attempt: undefined });
  return undefined;
}

/** Reads Helm's history, and brings the inventory up to it. `unlifted` says what could not be lifted. */
async function readRelease(
  release: Release,
): Promise<{ history: Revision[]; latest?: StoredRelease; unlifted: string[] }> {
  const { run, ref, storage, inputs } = release;
  const history = await storage.history();
  const last = history.at(-1);
  const latest = last && (await storage.read(last.revision));
  const isOurs = latest && ownerOf(latest) === inputs.unit;
  const refusal = isOurs ? undefined : refusalForRival(run, ref, latest && ownerOf(latest));
  if (refusal) throw new Error(refusal);
  await storage.failUnready(history);
  const isTracked = latest && latest.status !== "uninstalled" && (isOurs || isDeployedFrom(latest, inputs));
  return { history, latest, unlifted: isTracked ? await trackRelease(release, latest) : [] };
}

async function converge(release: Release): Promise<Outcome> {
  const { run, spec, inputs } = release;
  const waiting = await uninstallFormer(release);
  if (waiting) return waiting;
  if (isRetryDue(spec, release.record, run.ports.clock.now())) release.note({ failure: undefined });
  let hasDeployed = false;
  for (let count = 0; count < MAX_STEPS; count++) {
    const { history, latest, unlifted } = await readRelease(release);
    // What this run has deployed is judged first, unless it has failed.
    const awaitsReadiness = hasDeployed && release.record.failure === undefined;
    const renewalDue = latest !== undefined && !awaitsReadiness && release.isRenewalDue(latest);
    const step = nextReleaseStep({ spec, inputs, record: release.record, history, latest, renewalDue });
    // What is wrong with a revision must not keep out the one that puts it right.
    if (step.do === "judge" && unlifted.length > 0) throw new Error(firstFew(unlifted));
    if (step.do === "deploy" && hasDeployed) break;
    hasDeployed ||= step.do === "deploy";
    const outcome = (await recheckBefore(release, step, history)) ?? (await take(release, step, latest));
    if (outcome) return outcome;
  }
  throw new Error("the release keeps changing; something else may be running Helm on it");
}

function changeOf({ ref, inputs, values }: Release, latest: StoredRelease | undefined): Change[] {
  const object = `release ${ref.storageNamespace}/${ref.name}`;
  if (latest === undefined || latest.status === "uninstalled") return [{ object, action: "install", fields: [] }];
  if (isDeployedFrom(latest, inputs)) return [];
  const [from, to] = [chartOf(latest, inputs), inputs.chart].map(({ name, version }) => `${name} ${version}`);
  const fields = [
    ...(latest.status === "deployed" ? [] : [`its latest revision is ${latest.status}`]),
    ...(from === to ? [] : [`chart ${from} to ${to}`]),
    ...changedPaths(latest.values, values, "values"),
  ];
  return [{ object, action: "upgrade", fields }];
}

/** Notes whether the release would be installed or upgraded, and why. Helm is not started. */
async function observeRelease(release: Release): Promise<Outcome> {
  const latest = await release.storage.latest();
  if (latest?.status === "deployed") await trackRelease(release, latest);
  release.run.note({ changes: changeOf(release, latest) });
  return READY;
}

/** Brings a release to the unit's chart and values. With both unchanged, Helm is not started. */
export async function reconcileRelease(run: Run): Promise<Outcome> {
  if (run.located.fluxChart !== undefined) return leaveOutRelease(run, run.located.fluxChart);
  await run.fluxFlags.set([]);
  const release = await Release.open(run);
  if ("for" in release) return release;
  if (run.rights.observing) return observeRelease(release);
  const deferred = release.record.inputs !== run.state.release?.inputs && deferToDependencies(run);
  if (deferred) return deferred;
  const settled = await settledRevision(release);
  return settled === undefined ? interruptibly(release, converge) : watch(release, settled, false);
}

/** Stands in for the release of one of Flux's own charts. Only its values are read. */
async function leaveOutRelease(run: Run, chart: string): Promise<Outcome> {
  const { values } = await valuesOf(run);
  run.note({ warnings: [chartWarningOf(chart), ...(await run.fluxFlags.set(flagsOfValues(values)))] });
  await run.inventory.save({ ...(await run.inventory.load()), hash: chart });
  return READY;
}
