import { InputError } from "../../shared/diagnostics/errors.ts";
import { resume, retry, type Suspension, suspend, suspensionsOver } from "../../shared/operate/actions.ts";
import { rollback, unpin } from "../../shared/operate/rollback.ts";
import { argumentsOf, describeScope, resolveScope, type Scope } from "../../shared/operate/scope.ts";
import { describeAct } from "../../shared/store/records/interventions.ts";
import { shortRevision } from "../../shared/store/values/stream.ts";
import { type BackendOptions, openBackend, operatorOf } from "./backend.ts";
import { oneLine, printResult, whileSaying } from "./print.ts";

export interface IncidentOptions extends BackendOptions {
  readonly reason: string;
  readonly fleet?: boolean;
  readonly to?: string;
}

export type Incident = "suspend" | "resume" | "retry" | "rollback" | "unpin";

/** What is said once the command is carried out. `wider` are the suspensions that then hold for the scope. */
function linesOf(type: Incident, scope: Scope, wider: readonly Suspension[], revision = ""): string[] {
  const [subject, args] = [describeScope(scope), argumentsOf(scope)];
  return {
    suspend: [`Suspended ${subject} until \`fairlead resume ${args}\`. What is running finishes first.`],
    resume: [
      `Resumed ${subject}.`,
      ...wider.map((one) => `It is still suspended with ${describeScope(one.scope)}, ${describeAct(one.by)}`),
    ],
    retry: [`Asked for a retry of ${subject}.`],
    rollback: [
      `Pinned ${subject} to ${shortRevision(revision)} until \`fairlead unpin ${args}\`.`,
      ...wider.map((one) => `Nothing is deployed before \`fairlead resume ${argumentsOf(one.scope)}\`.`),
    ],
    unpin: [`Unpinned ${subject}.`],
  }[type];
}

/** The whole fleet is never meant by omission. */
export async function intervene(type: Incident, given: Scope, options: IncidentOptions): Promise<void> {
  if ((given.cluster === undefined) !== (options.fleet === true))
    throw new InputError("give either a cluster, or --fleet for all of them");
  const ports = await openBackend(options);
  const scope = await resolveScope(ports, given, { orSource: type === "resume" });
  const by = { who: await operatorOf(options), why: options.reason };
  const onCluster = { ...scope, cluster: scope.cluster ?? "" };
  let revision: string | undefined;
  if (type === "rollback") revision = await rollback(ports, onCluster, options.to, by);
  else if (type === "unpin") await unpin(ports, onCluster, by);
  else await whileSaying("telling clusters", { suspend, resume, retry }[type](ports, scope, by));
  const lines = linesOf(type, scope, await suspensionsOver(ports, scope), revision);
  printResult(options, { type, ...scope, revision, ...by }, lines.map(oneLine).join("\n"));
}
