import { describeUnit } from "../../api/unit-id.ts";
import type { Ports } from "../../scheduling/ports.ts";
import { worstOf } from "../../store/records/unit-report.ts";
import type { Artifact } from "../../store/values/mirror.ts";
import { shortRevision } from "../../store/values/stream.ts";
import { resultsOf } from "../status/reports.ts";
import { readClusterStatus } from "../status/status.ts";
import { repositoryIdOf } from "./git-history.ts";
import { describeState, judgeUnit, pending, type Verdict } from "./judge-unit.ts";
import { artifactsOf, type Look } from "./look.ts";
import type { Progress } from "./progress.ts";
import { splitRevision } from "./sought.ts";

function refOf(artifact: Artifact): string {
  return `${repositoryIdOf(artifact)} ${splitRevision(artifact.revision).name?.replace(/^refs\/heads\//, "")}`;
}

/** A unit that is behind others on the same branch. One that follows another branch, or is suspended, need not get there. */
async function findLaggard(progress: Progress, look: Look, units: readonly string[]): Promise<string | undefined> {
  const commitsOf = (id: string) =>
    artifactsOf(id, look.statuses.get(id)).filter(({ mirror }) => mirror.kind === "git");
  const [reached, behind] = [new Set<string>(), new Set<Artifact>()];
  const all = new Map([["", [look.assignment.artifact]], ...units.map((id) => [id, commitsOf(id)] as const)]);
  for (const artifact of [...all.values()].flat()) {
    if ((await progress.git.reaches(artifact)) === true) reached.add(refOf(artifact));
    else behind.add(artifact);
  }
  return [...all].find(([, own]) => own.some((one) => behind.has(one) && reached.has(refOf(one))))?.[0];
}

/** A cluster is on a revision once every unit is that follows the same branch. It must be Ready as `status` has it. */
export async function judgeCluster(ports: Ports, progress: Progress, look: Look): Promise<Verdict> {
  const { cluster, assignment } = look;
  const assigned = `${cluster} is assigned ${shortRevision(assignment.artifact.revision)}`;
  const ofFleet = await progress.ofAssignment(look);
  // Most commits are the fleet's, and then no other repository need be asked.
  if (typeof ofFleet === "object") return pending(ofFleet.unknown);
  const units = look.units.filter((id) => look.statuses.get(id)?.waitingToRun?.for !== "resume");
  const verdicts: Verdict[] = [];
  for (const id of units.filter((one) => !look.declarations.get(one)?.removed))
    verdicts.push(await judgeUnit(progress, look, id));
  const failure = verdicts.find(({ is }) => is === "failed");
  if (failure) return failure;
  const delay = verdicts.find(({ is }) => is === "pending");
  if (!ofFleet && !verdicts.some(({ is }) => is === "ready")) return delay ?? { is: "unrelated", message: assigned };

  const laggard = await findLaggard(progress, look, units);
  if (laggard !== undefined) return pending(laggard === "" ? assigned : describeState(look, laggard));
  const report = await readClusterStatus(ports, cluster);
  if (report === undefined) return pending(`${cluster} has left the fleet`);
  // A Rollout may be holding the cluster back from a still later revision.
  const isOnlyHeldBack = report.dueTo?.wave !== undefined && worstOf(resultsOf(report.units)) === undefined;
  const suspended = look.units.filter((id) => !units.includes(id)).map(describeUnit);
  const aside = suspended.length > 0 ? `; suspended, and so not waited for: ${suspended.join(", ")}` : "";
  if (report.state === "Ready" || isOnlyHeldBack)
    return { is: "ready", message: `${cluster} is Ready${aside}`, unless: look.units };
  const message = `${cluster} is ${report.state}: ${report.message}`;
  return report.state === "Failed" && !delay ? { is: "failed", message, unless: look.units } : pending(message);
}
