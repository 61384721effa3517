import { holds } from "../model/cel.ts";
import { messageOf } from "../model/errors.ts";
import { type JsonObject, objectAt } from "../model/json.ts";
import { dependenciesOf, healthOfUnit, isCurrent, locatedOf, type UnitView } from "./unit-view.ts";

/** The unit as a cluster with Flux would hold it. The generations differ while its inputs have not been tried. */
function fluxObjectOf(view: UnitView): JsonObject {
  const { id, declaration, status } = view;
  const { state } = healthOfUnit(id, view);
  const ready = { Ready: "True", Failed: "False", Progressing: "Unknown" }[state];
  const generation = 2;
  const observedGeneration = isCurrent(view) || view.unit?.spec.suspend ? generation : generation - 1;
  const chart = status?.release?.chart;
  return {
    ...declaration.manifest,
    metadata: { ...objectAt(declaration.manifest, "metadata"), generation },
    status: {
      observedGeneration,
      conditions: [{ type: "Ready", status: ready, message: status?.message ?? "", observedGeneration }],
      lastAppliedRevision: chart?.version ?? status?.artifact?.revision,
      lastAttemptedRevision: chart?.version ?? locatedOf(view)?.artifact.revision,
      history: chart && [{ chartName: chart.name, chartVersion: chart.version }],
    },
  };
}

/** Undefined if the dependency has no `readyExpr`. `why` is undefined if the expression holds. */
export function askReadyExpression(dependent: UnitView, dependency: UnitView): { why?: string } | undefined {
  const index = dependenciesOf(dependent.unit).indexOf(dependency.id);
  const expression = dependent.unit?.spec.dependsOn[index]?.readyExpr;
  if (!expression) return undefined;
  try {
    const variables = { self: fluxObjectOf(dependent), dep: fluxObjectOf(dependency) };
    return holds(expression, variables) ? {} : { why: "readyExpr is false" };
  } catch (error) {
    return { why: `readyExpr cannot be evaluated: ${messageOf(error)}` };
  }
}
