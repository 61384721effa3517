import type { Unit } from "../../api/unit.ts";
import { unitIdOf } from "../../api/unit-id.ts";
import type { Leaf } from "../../resolve/sources/source-tree.ts";
import type { Content } from "../../store/values/composite.ts";
import type { Waiting } from "../../store/values/waiting.ts";

/** What one unit was given by one source that has a remote. */
export interface SourceResult {
  readonly leaf: Leaf;
  /** The ids of the objects through which the unit reaches the remote. */
  readonly route: readonly string[];
  readonly found: Content | Waiting;
}

/** The id of the HelmChart that Flux makes for a unit which names its chart by itself. */
export function chartIdOf({ spec, namespace, name }: Unit): string | undefined {
  const home = spec.chart?.spec.sourceRef.namespace ?? namespace;
  return spec.chart && unitIdOf({ kind: "HelmChart", namespace: home, name: `${namespace}-${name}` });
}

export function routeOf(unit: Unit, { route }: Leaf): string[] {
  return [chartIdOf(unit) ?? [], route].flat();
}
