import { describeUnit, unitRefOf } from "../../api/unit-id.ts";
import { messageOf } from "../../diagnostics/errors.ts";
import { ClearText, withoutSecrets } from "../../diagnostics/masking/clear-text.ts";
import { redact } from "../../diagnostics/masking/redact.ts";
import { holds } from "../../formats/cel.ts";
import { type JsonObject, objectAt } from "../../formats/json.ts";
import { KINDS } from "../../kinds/registry.ts";
import { secretsIn } from "../../render/secret-texts.ts";
import { sourceIdOf } from "../../resolve/sources/source-spec.ts";
import { lineageOf } from "../../resolve/tenancy/lineage.ts";
import { isWithin } from "../../resolve/tenancy/rights.ts";
import { factsOf } from "../../store/records/kind-state.ts";
import { healthAwaitedBy, isApplied, waitsBriefly } from "../../store/records/unit-report.ts";
import { endsSoon, longestOf, SUSPENDED_IN_GIT, type Waiting, waitingForUnit } from "../../store/values/waiting.ts";
import {
  cycleThrough,
  dependenciesOf,
  healthOfUnit,
  isCurrent,
  isSuspended,
  listsAhead,
  locatedOf,
  type UnitInfo,
} from "./unit-info.ts";

export type Step =
  { readonly do: "nothing" | "continue" | "reconcile" | "prune" } | { readonly do: "wait"; readonly waiting: Waiting };

export const NOTHING: Step = { do: "nothing" };

/** What a tenant may know of a unit that is declared outside it. */
function outsideOf({ declaration: { manifest, secrets = [] } }: UnitInfo): JsonObject {
  const { name, namespace } = objectAt(manifest, "metadata");
  const labels = Object.entries(objectAt(manifest, "metadata", "labels"));
  const open = labels.filter((label) => secretsIn(label.join(" "), secrets).length === 0);
  const metadata = { name, namespace, labels: Object.fromEntries(open) };
  return { apiVersion: manifest?.apiVersion, kind: manifest?.kind, metadata };
}

/** The unit as a cluster with Flux would hold it. The generations differ while its inputs have not been tried. */
function fluxObjectOf(info: UnitInfo, reader: UnitInfo): JsonObject {
  const { id, declaration, status } = info;
  const isOpen = isWithin(declaration.tenants ?? [], reader.declaration.tenants);
  const manifest = isOpen ? declaration.manifest : outsideOf(info);
  const message = (isOpen && status?.message) || "";
  const { state } = healthOfUnit(id, info);
  const ready = { Ready: "True", Failed: "False", Progressing: "Unknown" }[state];
  const generation = 2;
  const observedGeneration = isCurrent(info) || isSuspended(info) ? generation : generation - 1;
  const { chart } = factsOf(KINDS.ofId(id), status);
  return {
    ...manifest,
    metadata: { ...objectAt(manifest, "metadata"), generation },
    status: {
      observedGeneration,
      conditions: [{ type: "Ready", status: ready, message, observedGeneration }],
      lastAppliedRevision: chart?.version ?? status?.artifact?.revision,
      lastAttemptedRevision: chart?.version ?? locatedOf(info)?.artifact.revision,
      history: chart && [{ chartName: chart.name, chartVersion: chart.version }],
    },
  };
}

/** Undefined if the dependency has no `readyExpr`. `why` is undefined if the expression holds. */
export function askReadyExpression(dependent: UnitInfo, dependency: UnitInfo): { why?: string } | undefined {
  const index = dependenciesOf(dependent.unit).indexOf(dependency.id);
  const expression = dependent.unit?.spec.dependsOn[index]?.readyExpr;
  if (!expression) return undefined;
  try {
    const variables = { self: fluxObjectOf(dependent, dependent), dep: fluxObjectOf(dependency, dependent) };
    return holds(expression, variables) ? {} : { why: "readyExpr is false" };
  } catch (error) {
    const secrets = [dependent, dependency].flatMap(({ declaration }) => declaration.secrets ?? []);
    const clear = new ClearText([withoutSecrets(expression, secrets)]);
    const why = secrets.length > 0 ? redact(messageOf(error), { clear, secrets }) : messageOf(error);
    return { why: `readyExpr cannot be evaluated: ${why}` };
  }
}

export function waitStep(waiting: Waiting): Step {
  return { do: "wait", waiting };
}

function waitForTurnOf(id: string, which: string): Step {
  return waitStep(waitingForUnit(id, true, `waiting for ${describeUnit(id)}, which ${which}`));
}

/** Decides what each unit of a cluster deploys next. It changes nothing. */
export class DeploySteps {
  readonly #units: ReadonlyMap<string, UnitInfo>;
  readonly #now: number;
  readonly #steps = new Map<string, Step>();
  #newRoots: UnitInfo[] | undefined;
  #stopped: UnitInfo[] | undefined;

  constructor(units: ReadonlyMap<string, UnitInfo>, now: number) {
    this.#units = units;
    this.#now = now;
  }

  stepOf(info: UnitInfo): Step {
    let step = this.#steps.get(info.id);
    if (step === undefined) {
      // A unit that is asked about while it is being decided is not coming soon: it waits for the asker.
      this.#steps.set(info.id, waitStep({ for: "stuckUnit", message: "" }));
      step = this.#decide(info);
      this.#steps.set(info.id, step);
    }
    return step;
  }

  /** Whether the unit has yet to deploy its present inputs, and is about to. */
  isAboutToChange(info: UnitInfo): boolean {
    return (waitsBriefly(info.status) || !isCurrent(info)) && !info.declaration.removed && this.#isUnderWay(info);
  }

  /** The nearest of the units above this one that is about to change. */
  #changingAbove(id: string): string | undefined {
    const [, ...above] = lineageOf(id, (at) => this.#units.get(at)?.declaration.parent);
    return above.flatMap((at) => this.#units.get(at) ?? []).find((info) => this.isAboutToChange(info))?.id;
  }

  #decide(info: UnitInfo): Step {
    const { declaration, unit, location, status } = info;
    if (info.running) return { do: "continue" };
    if (info.suspension) return waitStep({ for: "resume", message: info.suspension });
    if (declaration.removed) return NOTHING;
    if (unit?.spec.suspend) {
      const message = status?.state === "Suspended" ? status.message : SUSPENDED_IN_GIT;
      return waitStep({ for: "resume", message });
    }
    if (location === undefined) return waitStep({ for: "validSpec", message: declaration.invalid ?? "" });
    if ("for" in location) return waitStep(location);
    if (!this.#isDue(info)) return NOTHING;
    // The same commit may change this unit's spec, so those above it go first.
    const above = this.#changingAbove(info.id);
    if (above) return waitForTurnOf(above, "declares it");
    const root = this.#unreadRoot(info);
    if (root) return waitForTurnOf(root.id, "may set Flux's flags");
    const onlyChecking = isCurrent(info) && isApplied(status);
    const waiting = onlyChecking ? undefined : (this.#awaitFormerName(info) ?? this.#awaitDependencies(info));
    return waiting ? waitStep(waiting) : { do: "reconcile" };
  }

  /** If either has left Git, a new unit may be a stopped one renamed, and would deploy what a person has kept out. */
  #awaitFormerName({ id, declaration, status, hasLeftGit }: UnitInfo): Waiting | undefined {
    if (status?.target !== undefined) return undefined;
    this.#stopped ??= [...this.#units.values()].filter(({ isStopped }) => isStopped);
    const former = this.#stopped
      .filter((one) => one.declaration.parent === declaration.parent && one.unit?.kind === unitRefOf(id).kind)
      .find((one) => one.id !== id && (one.hasLeftGit() || hasLeftGit()))?.id;
    if (former === undefined) return undefined;
    return waitingForUnit(former, false, `it may replace ${describeUnit(former)}, so resume or unpin that first`);
  }

  /** Before its first run, a lifted unit lets every new root render, or it would start without their flags. */
  #unreadRoot(info: UnitInfo): UnitInfo | undefined {
    const isNew = ({ status }: UnitInfo): boolean => status?.target === undefined;
    if (info.declaration.parent === undefined || !isNew(info)) return undefined;
    this.#newRoots ??= [...this.#units.values()].filter(
      (root) => root.declaration.parent === undefined && listsAhead(root.unit) && isNew(root),
    );
    return this.#newRoots.find((root) => this.isAboutToChange(root));
  }

  #isDue(info: UnitInfo): boolean {
    const { status } = info;
    if (status === undefined || !isCurrent(info) || info.driftCheckDue) return true;
    if ((info.damaged || status.state === "Waiting") && !info.ranSinceWake) return true;
    if (status.nextAt !== undefined && status.nextAt <= this.#now) return true;
    const awaited = this.#units.get(healthAwaitedBy(status) ?? "");
    const health = awaited && healthOfUnit(awaited.id, awaited).state;
    return health === "Ready" || (health === "Failed" && status.state === "Progressing");
  }

  #isUnderWay(info: UnitInfo): boolean {
    const step = this.stepOf(info);
    if (step.do === "wait") return endsSoon(step.waiting);
    return step.do !== "nothing" || info.status?.state === "Progressing" || waitsBriefly(info.status);
  }

  #awaitDependencies(info: UnitInfo): Waiting | undefined {
    const pending = dependenciesOf(info.unit).filter((id) => !this.#satisfies(info, this.#units.get(id)));
    if (pending.length === 0) return undefined;
    const cycle = cycleThrough(info.id, (id) => dependenciesOf(this.#units.get(id)?.unit));
    const deadlock = cycle ?? cycleThrough(info.id, (id) => (id === info.id ? pending : this.#awaitedBy(id)));
    if (deadlock) {
      const what = cycle ? "a cycle" : "a cycle with wait or healthChecks";
      return {
        for: "fix",
        message: `dependsOn forms ${what}: ${deadlock.map(describeUnit).join(" → ")}; remove one link`,
      };
    }
    return longestOf(pending.map((id) => this.#awaitDependency(info, id)));
  }

  /** What keeps a unit from being ready: once it has applied, the unit that its health waits for. */
  #awaitedBy(id: string): string[] {
    const info = this.#units.get(id);
    if (info === undefined || healthOfUnit(id, info).state === "Ready") return [];
    if (isCurrent(info) && isApplied(info.status)) return [healthAwaitedBy(info.status) ?? []].flat();
    return dependenciesOf(info.unit).filter((other) => !this.#satisfies(info, this.#units.get(other)));
  }

  #awaitDependency(dependent: UnitInfo, id: string): Waiting {
    const dependency = this.#units.get(id);
    if (dependency === undefined || dependency.declaration.removed) {
      const field = ["spec", "dependsOn", dependenciesOf(dependent.unit).indexOf(id)];
      return { for: "change", field, message: `its dependency ${describeUnit(id)} does not exist` };
    }
    const soon =
      dependency.declaration.invalid === undefined &&
      (this.#isUnderWay(dependency) || this.#changingAbove(id) !== undefined);
    const why = askReadyExpression(dependent, dependency)?.why;
    return waitingForUnit(id, soon, `waiting for its dependency ${describeUnit(id)}${why ? `: ${why}` : ""}`);
  }

  #satisfies(dependent: UnitInfo, dependency: UnitInfo | undefined): boolean {
    if (dependency?.unit === undefined || dependency.declaration.removed) return false;
    const answer = askReadyExpression(dependent, dependency);
    if (answer) return answer.why === undefined;
    if (healthOfUnit(dependency.id, dependency).state !== "Ready") return false;
    if (!isSuspended(dependency)) return this.#changingAbove(dependency.id) === undefined;
    const sharesSource =
      dependent.unit && listsAhead(dependent.unit) && sourceIdOf(dependent.unit) === sourceIdOf(dependency.unit);
    const sameRevision = dependency.status?.artifact?.revision === locatedOf(dependent)?.artifact.revision;
    return dependency.status?.reached === "healthy" && (!sharesSource || sameRevision);
  }
}
