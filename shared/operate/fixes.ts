import { unitIdOf } from "../api/unit-id.ts";
import { shellWord } from "../formats/shell.ts";
import { KINDS } from "../kinds/registry.ts";
import type { DueTo } from "../store/values/waiting.ts";
import { argumentsOf, type Scope } from "./scope.ts";
import type { ClusterReport, UnitReport } from "./status/reports.ts";

export interface Fix {
  readonly advice: string;
  /** It runs as it stands. Absent where only a commit, or time, will help. */
  readonly command?: string | undefined;
  /** Another way out. */
  readonly otherwise?: Fix | undefined;
}

const withReason = (verb: string, scope: Scope, reason: string): string =>
  `fairlead ${verb} ${argumentsOf(scope)} --reason ${shellWord(reason)}`;

/** How to end a suspension or a pin, the narrowest first. */
function fixOfIntervention({ name: cluster, interventions = [] }: ClusterReport, unit?: string): Fix | undefined {
  const found = interventions.filter((one) => one.unit === undefined || one.unit === unit);
  const one = found.findLast(({ type }) => type === "suspend") ?? found.at(-1);
  if (one === undefined) return undefined;
  const scope = one.fleet ? {} : { cluster, unit: one.unit };
  return one.type === "suspend"
    ? { advice: "Resume it when the incident is over.", command: withReason("resume", scope, "the incident is over") }
    : {
        advice: "It ignores Git. Push the fix, and then unpin it.",
        command: withReason("unpin", scope, "the fix is in Git"),
      };
}

export function fixOfRemote(cluster: string): Fix {
  return {
    advice: "Nothing that is pushed there arrives. Restore the remote or its credentials, and have it checked.",
    command: `fairlead sync ${cluster}`,
  };
}

/** `canRollBack`: its history has a deployment to go back to. */
function fixOfFailure(cluster: string, unit: UnitReport, canRollBack: boolean): Fix {
  const advice = "Push a fix. If the cause lay elsewhere and is gone, try again.";
  if (!KINDS.has(unit.kind)) return { advice, command: `fairlead sync ${cluster}` };
  const scope = { cluster, unit: unitIdOf(unit) };
  const back = {
    advice: "Or go back to its last good deployment.",
    command: withReason("rollback", scope, "it has failed"),
  };
  return { advice, command: withReason("retry", scope, "the cause is gone"), ...(canRollBack && { otherwise: back }) };
}

export function fixOfUnit(report: ClusterReport, unit: UnitReport, canRollBack: boolean): Fix | undefined {
  const { name, held } = report;
  const intervention = fixOfIntervention(report, unitIdOf(unit));
  switch (unit.state) {
    case "Ready":
      return intervention;
    case "Suspended":
      return intervention ?? { advice: "Remove spec.suspend in Git." };
    case "Invalid":
      return { advice: "Correct it in Git." };
    case "Held":
      if (held === undefined) return { advice: "Look at what is held.", command: `fairlead status ${name}` };
      return {
        advice: "Approve the deletions if they are meant, and otherwise revert the commit.",
        command: `fairlead approve ${name} --id ${held.id}`,
        otherwise: { advice: "This lists them.", command: `fairlead status ${name}` },
      };
    case "Failed":
      return intervention ?? fixOfFailure(name, unit, canRollBack);
    case "Waiting":
      if (unit.dueTo?.wave) return fixOfWave(unit.dueTo.wave);
      return { advice: "It goes on by itself once what it waits for is there. Add that in Git if it is missing." };
    case "Progressing":
      return { advice: "It is under way.", command: `fairlead status ${name}` };
  }
}

export function fixOfCluster(report: ClusterReport): Fix | undefined {
  const { name, state, restraint, overwrites } = report;
  if (state === "Invalid") return { advice: "Correct the Cluster in Git." };
  if (state === "Unreachable")
    return { advice: "Restore its API server, the way to it or its credentials.", command: `fairlead sync ${name}` };
  if (overwrites) {
    const advice = "Correct its connection or, if this is the cluster that you mean, allow the overwrites.";
    return { advice, command: `fairlead approve ${name} --id ${overwrites.id}` };
  }
  if (state === "Held" && restraint === "ejecting")
    return { advice: "Finish the ejection.", command: `fairlead eject ${name}` };
  if (state === "Held" && restraint) return { advice: "Take the cluster over.", command: `fairlead adopt ${name}` };
  const intervention = fixOfIntervention(report, report.dueTo?.unit);
  if (intervention || state === "Ready") return intervention;
  return state === "Failed"
    ? { advice: "Look at what its last passes did.", command: `fairlead events ${name}` }
    : { advice: "It is under way.", command: `fairlead status ${name}` };
}

export function fixOfWave({ command }: NonNullable<DueTo["wave"]>): Fix {
  return command
    ? { advice: "The Rollout waits for a person.", command }
    : { advice: "It moves when its wave may.", command: "fairlead rollout status" };
}

/** The fix and the other ways out, in their order. */
export function waysOf(fix: Fix | undefined): Fix[] {
  return fix ? [fix, ...waysOf(fix.otherwise)] : [];
}
