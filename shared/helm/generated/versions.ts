import { type Manifest, objectIdOf, refOf } from "../../model/manifest.ts";
import { type Field, fieldsOf } from "./fields.ts";
import { isSlot, patternOf, type Samples } from "./pattern.ts";

/** One object of the upgrade, with its fields there, in the other renders and in the deployed release. */
export interface Versions {
  readonly manifest: Manifest;
  readonly fields: readonly Field[];
  readonly others: readonly (readonly Field[])[];
  /** By path. Empty for a new object. */
  readonly previous: ReadonlyMap<string, Field>;
}

const idOf = (manifest: Manifest): string => objectIdOf(refOf(manifest));
const scopeOf = (manifest: Manifest): string => objectIdOf({ ...refOf(manifest), name: "" });

export const byPath = (fields: readonly Field[]): Map<string, Field> =>
  new Map(fields.map((field) => [field.path, field]));

/** For each object, its namesake among `candidates`, or else the first spare one of its kind that `resembles` it. */
function pair(
  objects: readonly Manifest[],
  candidates: readonly Manifest[],
  resembles: (index: number, name: string) => boolean,
): (Manifest | undefined)[] {
  const spare = Map.groupBy(candidates, idOf);
  const namesakes = objects.map((object) => spare.get(idOf(object))?.shift());
  const left = [...spare.values()].flat();
  return objects.map((object, index) => {
    if (namesakes[index]) return namesakes[index];
    const at = left.findIndex((other) => scopeOf(other) === scopeOf(object) && resembles(index, other.metadata.name));
    return at < 0 ? undefined : left.splice(at, 1)[0];
  });
}

/** Whether a name differs from those in the renders only where they are random. */
function fitsRandomName(names: Samples, name: string): boolean {
  const parts = patternOf(names);
  const source = parts.map((part) => (typeof part === "string" ? RegExp.escape(part) : "[a-z0-9]+")).join("");
  return parts.some(isSlot) && name.length === names[0].length && new RegExp(`^${source}$`).test(name);
}

export function versionsOf(
  rendered: readonly Manifest[],
  renders: readonly (readonly Manifest[])[],
  previous: readonly Manifest[],
): Versions[] {
  // The same inputs give the same objects in the same order, whatever their names.
  const twins = renders.map((render) => pair(rendered, render, () => true));
  const namesOf = (index: number): Samples => [
    rendered[index]?.metadata.name ?? "",
    ...twins.flatMap((render) => render[index]?.metadata.name ?? []),
  ];
  const deployed = pair(rendered, previous, (index, name) => fitsRandomName(namesOf(index), name));
  const fieldsIn = (manifest: Manifest | undefined): Field[] => (manifest ? fieldsOf(manifest) : []);
  return rendered.map((manifest, index) => ({
    manifest,
    fields: fieldsOf(manifest),
    others: twins.map((render) => fieldsIn(render[index])),
    previous: byPath(fieldsIn(deployed[index])),
  }));
}

/** Whether the upgrade drops an object and brings one of its kind, as happens to one with a random name. */
export function renamesObject(rendered: readonly Manifest[], previous: readonly Manifest[]): boolean {
  const [now, before] = [new Set(rendered.map(idOf)), new Set(previous.map(idOf))];
  const dropped = new Set(previous.filter((object) => !now.has(idOf(object))).map(scopeOf));
  return rendered.some((object) => !before.has(idOf(object)) && dropped.has(scopeOf(object)));
}
