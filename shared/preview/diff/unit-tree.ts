import { allowsDeletion, inNamespace, type Manifest, objectIdOf, refOf } from "../../api/manifest.ts";
import type { Unit } from "../../api/unit.ts";
import { type UnitRef, unitIdOf } from "../../api/unit-id.ts";
import { type Code, type Diagnostic, describe } from "../../diagnostics/diagnostic.ts";
import { digestOf } from "../../formats/digest.ts";
import { KINDS } from "../../kinds/registry.ts";
import type { Rendering } from "../../resolve/renderer.ts";
import { kubeConfigOf } from "../../resolve/tenancy/rights.ts";
import { errorOf, type RenderedUnit } from "../render/render-tree.ts";
import type { Concern } from "./risk.ts";

/** An error or a warning. Nothing in it is masked yet. */
export interface Remark {
  readonly code: Code;
  readonly message: string;
  /** It may hold secret text in any form, so only what is known to be clear is shown of it. */
  readonly mayQuoteSecrets?: boolean;
}

/** What a unit renders with fake secrets. Only a unit for which that differs has one. */
export interface FakeRender {
  /** By `keyOf`. Undefined if the unit does not render with them, as when a chart checks the form of a secret. */
  readonly objects: ReadonlyMap<string, Manifest> | undefined;
  /** The objects with the real secrets, where the ones to be shown come from a server's dry run of those. */
  readonly real?: ReadonlyMap<string, Manifest>;
}

export interface TreeUnit {
  /** Undefined if it is invalid, or sealed. */
  readonly declared: Unit | undefined;
  /** The unit that lifted it. A root has none. */
  readonly parent: string | undefined;
  /** By `keyOf`. */
  readonly objects: ReadonlyMap<string, Manifest>;
  readonly rendering?: Rendering | undefined;
  /** Why its objects are not known. */
  readonly error?: Remark | undefined;
  /** What a pass or the cluster would not take. The unit would apply the rest. */
  readonly refusals: readonly Remark[];
  readonly warnings: readonly Remark[];
  readonly fake?: FakeRender | undefined;
  /** An annotation allows what it deletes. */
  readonly allowsDeletion?: boolean | undefined;
  /** It renders nothing, and its files do not say that this is meant. */
  readonly isEmptyUnsaid?: boolean;
  /** What is wrong with the fields of its objects, by `keyOf`. Undefined if they were not validated. */
  readonly faults?: ReadonlyMap<string, readonly Concern[]> | undefined;
  /** The updates that the cluster did not take in a dry run, by `keyOf`. Undefined if there was no dry run. */
  readonly answers?: ReadonlyMap<string, Concern> | undefined;
}

/** A version of an object, and the unit that renders it. */
export interface Owned {
  readonly id: string;
  /** Tells the cluster that it goes to, which a kubeConfig may make another. */
  readonly cluster: string;
  readonly key: string;
  readonly object: Manifest;
  readonly fake?: FakeRender | undefined;
}

/** What one cluster runs, before or after the change, by unit id. */
export type UnitTree = ReadonlyMap<string, TreeUnit>;

/** A lifted object goes by its unit id. `namespace` is for any other that names none. */
export function keyOf(object: Manifest, namespace: string | undefined): string {
  if (KINDS.isLifted(object)) return unitIdOf(refOf(object));
  return objectIdOf(refOf(namespace ? inNamespace(object, namespace) : object));
}

export function keyed(objects: readonly Manifest[], namespace: string | undefined): Map<string, Manifest> {
  return new Map(objects.map((object) => [keyOf(object, namespace), object]));
}

function treeUnitOf(rendered: RenderedUnit): TreeUnit {
  const { unit, declaration, objects, rendering, errors, warnings, refusals } = rendered;
  const remarkOf = (one: Diagnostic): Remark => ({ code: one.code, message: describe(one) });
  const message = errorOf(rendered);
  const code = errors.some((error) => error.code === "NotFetched") ? "NotFetched" : "Failed";
  return {
    declared: unit,
    parent: declaration.parent,
    allowsDeletion: allowsDeletion(declaration.manifest),
    objects: keyed(objects, rendering?.namespace),
    rendering,
    error: message === null ? undefined : { code, message },
    refusals: refusals.map(remarkOf),
    warnings: warnings.map(remarkOf),
  };
}

export function clusterOf({ declared }: TreeUnit): string {
  return digestOf(kubeConfigOf(declared));
}

export function objectsIn(tree: UnitTree): Owned[] {
  return [...tree].flatMap(([id, unit]) => {
    const cluster = clusterOf(unit);
    return [...unit.objects].map(([key, object]) => ({ id, cluster, key, object, fake: unit.fake }));
  });
}

export function isAmong(remarks: readonly (Remark | undefined)[] | undefined, { message }: Remark): boolean {
  return remarks?.some((other) => other?.message === message) ?? false;
}

export function treeOf(units: readonly RenderedUnit[]): UnitTree {
  return new Map(units.map((unit) => [unit.id, treeUnitOf(unit)]));
}

/** The ConfigMaps and Secrets that units take values or variables from. Keys for decryption are never read. */
export function referencesIn(tree: UnitTree): UnitRef[] {
  return [...tree.values()].flatMap(({ declared }): UnitRef[] => {
    if (declared === undefined) return [];
    const unit = { ...declared, spec: { ...declared.spec, decryption: undefined } };
    const read = KINDS.of(unit).reads?.(unit) ?? [];
    return read.flatMap(({ apiVersion, ...ref }) => (apiVersion === "v1" ? [ref] : []));
  });
}
