import { InputError } from "../../shared/diagnostics/errors.ts";
import { resume, retry, type Suspension, suspend, suspensionsOver } from "../../shared/operate/actions.ts";
import { rollback, unpin } from "../../shared/operate/rollback.ts";
import { argumentsOf, describeScope, resolveScope, type Scope } from "../../shared/operate/scope.ts";
import { shortRevision } from "../../shared/store/values/stream.ts";
import { type BackendOptions, openBackend, operatorOf } from "./backend.ts";
import { oneLine, printResult, whileSaying } from "./print.ts";

export interface IncidentOptions extends BackendOptions {
  readonly reason: string;
  readonly fleet?: boolean;
  readonly to?: string;
}

export type Incident = "suspend" | "resume" | "retry" | "rollback" | "unpin";

/** `wider` are the suspensions that hold for the scope. */
function describePin(scope: Scope, revision: string, wider: readonly Suspension[]): string {
  return [
    `Pinned ${describeScope(scope)} to ${shortRevision(revision)} until \`fairlead unpin ${argumentsOf(scope)}\`.`,
    ...wider.map((one) => `Nothing is deployed before \`fairlead resume ${argumentsOf(one.scope)}\`.`),
  ].join("\n");
}

/** The whole fleet is never meant by omission. */
export async function intervene(type: Incident, given: Scope, options: IncidentOptions): Promise<void> {
  if ((given.cluster === undefined) !== (options.fleet === true))
    throw new InputError("give either a cluster, or --fleet for all of them");
  const ports = await openBackend(options);
  const scope = await resolveScope(ports, given, { orSource: type === "resume" });
  const by = { who: await operatorOf(options), why: options.reason };
  const onCluster = { ...scope, cluster: scope.cluster ?? "" };
  const print = (message: string, revision?: string): void =>
    printResult(options, { type, ...scope, revision, ...by, message }, message.split("\n").map(oneLine).join("\n"));
  if (type === "rollback") {
    const revision = await rollback(ports, onCluster, options.to, by);
    print(describePin(scope, revision, await suspensionsOver(ports, scope)), revision);
  } else if (type === "unpin") {
    await unpin(ports, onCluster, by);
    print(`Unpinned ${describeScope(scope)}.`);
  } else print(await whileSaying("telling clusters", { suspend, resume, retry }[type](ports, scope, by)));
}
