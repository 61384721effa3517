import type { Source, Unit } from "../model/flux-object.ts";
import { gitSelectorOf, type Mirror, type Selector } from "../model/mirror.ts";
import { unitIdOf } from "../model/unit-id.ts";

/** Where a unit's files come from. A change of any of it calls for a fresh check of the remote. */
export interface SourceSpec {
  readonly remote: Omit<Mirror, "secret">;
  readonly selector: Selector;
  readonly path: string;
}

export function sourceIdOf(unit: Unit): string {
  const { kind, namespace = unit.namespace, name } = unit.spec.sourceRef;
  return unitIdOf({ kind, namespace, name });
}

export function sourceSpecOf(unit: Unit, source: Source): SourceSpec {
  return {
    remote: { kind: "git", url: source.spec.url.replace(/\/+$/, "") },
    selector: gitSelectorOf(source.spec.ref),
    path: unit.spec.path,
  };
}
