import { describeObject, refOf } from "../../api/manifest.ts";
import { describeUnit, type UnitRef, unitIdOf, unitRefOf } from "../../api/unit-id.ts";
import { aboutField, type Code, type FieldPath, within } from "../../diagnostics/diagnostic.ts";
import { InputError } from "../../diagnostics/errors.ts";
import { suggestion } from "../../diagnostics/nearest-name.ts";
import type { Snapshot } from "../../formats/snapshot.ts";
import { KINDS } from "../../kinds/registry.ts";
import { dependenciesOf } from "../../pass/order/unit-info.ts";
import type { Documents, Position } from "../../render/documents.ts";
import { appliesItself, type RenderedUnit } from "../render/render-tree.ts";
import type { Validator } from "../validate/validator.ts";
import { type Checked, type Fault, type Finding, findingAt } from "./finding.ts";
import { faultsOf } from "./object-faults.ts";

/** The object of the fleet path that gives a root. */
export interface Origin {
  readonly object: UnitRef;
  readonly file: string;
}

/** The units of one cluster, and the files in which they are written. */
interface Tree {
  readonly documents: Documents;
  readonly source: Snapshot;
  readonly origins: ReadonlyMap<string, Origin>;
  /** By id, each with the files of its build. It has none where its path leads to no build in the checkout. */
  readonly units: ReadonlyMap<string, RenderedUnit & { readonly inputs: ReadonlySet<string> }>;
}

function inputsOf(source: Snapshot, { declaration }: RenderedUnit): Set<string> {
  const unit = KINDS.unitOf(declaration.manifest);
  try {
    return new Set(unit && KINDS.of(unit).filesOf?.(unit, source));
  } catch (error) {
    if (error instanceof InputError) return new Set();
    throw error;
  }
}

/** What a chart or a remote yields is put down to the unit that asks for it. */
function positionOf(tree: Tree, ref: UnitRef, parent: string | undefined, field?: FieldPath): Position | undefined {
  const id = unitIdOf(ref);
  const origin = parent === undefined ? tree.origins.get(id) : undefined;
  const inputs = origin ? new Set([origin.file]) : tree.units.get(parent ?? id)?.inputs;
  const found = tree.documents.find(origin?.object ?? ref, field, inputs ?? new Set());
  if (found || parent === undefined || parent === id) return found;
  return positionOf(tree, unitRefOf(parent), tree.units.get(parent)?.declaration.parent);
}

function aboutObject(tree: Tree, ref: UnitRef, parent: string | undefined, fault: Fault): Finding {
  const origin = parent === undefined ? tree.origins.get(unitIdOf(ref)) : undefined;
  return findingAt(positionOf(tree, ref, parent, fault.field), origin?.object ?? ref, fault);
}

/** A failed build may name the file or the object at fault. Otherwise the unit itself is. */
function aboutUnit(tree: Tree, unit: RenderedUnit, fault: Fault): Finding {
  const { file, object } = fault;
  const rendered = object && unit.objects.map(refOf).find((ref) => describeObject(ref) === describeObject(object));
  if (rendered) return aboutObject(tree, rendered, unit.id, fault);
  const position = tree.documents.positionOf(fault, tree.units.get(unit.id)?.inputs ?? new Set());
  if (!position) return aboutObject(tree, unit, unit.declaration.parent, within({}, fault));
  return findingAt(position, unit, within({}, file === position.file ? { ...fault, file: undefined } : fault));
}

/** Whether the cause may only be that values, or the unit that declares the source, lie beyond the checkout. */
function mayWorkOnCluster({ kind, warnings }: RenderedUnit, { code }: Fault, unbuilt: readonly Fault[]): boolean {
  if (code === "MissingSource") return unbuilt.some((error) => error.code === "NotFetched");
  const isTheUsers = code !== "NotFetched" && code !== "Internal";
  return isTheUsers && !!KINDS.get(kind)?.needsValues && warnings.some((warning) => warning.code === "MissingValues");
}

function dependencyFaultsOf({ units }: Tree, { unit }: RenderedUnit, code: Code): Fault[] {
  return dependenciesOf(unit).flatMap((dependency, index) => {
    if (units.has(dependency)) return [];
    const { kind, name } = unitRefOf(dependency);
    const names = [...units.values()].flatMap((other) => (other.kind === kind ? [other.name] : []));
    const hint = names.includes(name) ? " in that namespace" : suggestion(name, names);
    const rest = ` is ${describeUnit(dependency)}, which no unit renders${hint}`;
    return [aboutField(code, ["spec", "dependsOn", index], rest)];
  });
}

/** Turns the units of one cluster into findings with positions. A finding that repeats another is dropped later. */
export function checkTree(files: Omit<Tree, "units">, rendered: readonly RenderedUnit[], validate: Validator): Checked {
  const units = rendered.map((unit) => ({ ...unit, inputs: inputsOf(files.source, unit) }));
  const tree = { ...files, units: new Map(units.map((unit) => [unit.id, unit])) };
  // A unit that was not built may declare anything.
  const unbuilt = units.filter(appliesItself).flatMap(({ errors }) => errors);
  const findingsOf = (unit: RenderedUnit): Finding[] => {
    const errors = unit.errors.map(
      (error): Fault => (mayWorkOnCluster(unit, error, unbuilt) ? { ...error, severity: "warning" } : error),
    );
    const missing = dependencyFaultsOf(tree, unit, unbuilt.length === 0 ? "Invalid" : "Caveat");
    return [
      ...unit.objects.flatMap((one) =>
        [...faultsOf(one), ...validate(one, unit)].map((fault) => aboutObject(tree, refOf(one), unit.id, fault)),
      ),
      ...[...unit.warnings, ...unit.refusals, ...errors, ...missing].map((fault) => aboutUnit(tree, unit, fault)),
    ];
  };
  // What makes a lifted object invalid is found among its parent's objects.
  const judged = units.filter(({ kind, declaration }) => !KINDS.get(kind)?.rendersFleetPath && !declaration.invalid);
  return {
    findings: judged.flatMap(findingsOf),
    files: units.flatMap(({ objects, inputs }) => (objects.length > 0 ? [...inputs] : [])),
  };
}
