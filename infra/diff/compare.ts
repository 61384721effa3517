import { type Manifest, refOf } from "../../shared/model/manifest.ts";
import { mask } from "../../shared/model/mask.ts";
import { type UnitRef, unitRefOf } from "../../shared/model/unit-id.ts";
import { type Fate, fateOf } from "./fate.ts";
import { fieldLines, type Line } from "./field-diff.ts";
import { presentable } from "./presentable.ts";
import { keyed, type Side, type SideUnit } from "./side.ts";

export interface Change extends UnitRef {
  readonly action: "create" | "update" | "move" | Fate;
  /** The unit that rendered the object before, if that is another. */
  readonly from?: UnitRef;
  readonly lines: readonly Line[];
}

export interface UnitDiff extends UnitRef {
  readonly changes: readonly Change[];
  readonly errors: readonly string[];
  readonly warnings: readonly string[];
}

/** The suffix that kustomize's generators derive from an object's content. */
const CONTENT_SUFFIX = /(?<=^\/(?:ConfigMap|Secret)\/.*)-[24-9bcdfghkmt]{10}$/;

export function changeOf(object: Manifest, action: Change["action"], lines: readonly Line[] = []): Change {
  const { kind, namespace, name } = refOf(object);
  return { action, kind, namespace, name, lines };
}

/** Undefined if nothing that a diff shows has changed. */
export function compareObjects(before: Manifest | undefined, after: Manifest): Change | undefined {
  if (before === after) return undefined;
  const lines = fieldLines(before ? presentable(before) : {}, presentable(after, before));
  return lines.length > 0 ? changeOf(after, before ? "update" : "create", lines) : undefined;
}

interface Leaver {
  readonly id: string;
  readonly key: string;
  readonly object: Manifest;
}

/** The objects that their units no longer render. Those that no other object succeeds are lost. */
class Leavers {
  readonly #byStem: Map<string, Leaver[]>;

  constructor(before: Side, after: Side) {
    const leavers = [...before].flatMap(([id, { objects }]) =>
      [...objects].filter(([key]) => !after.get(id)?.objects.has(key)).map(([key, object]) => ({ id, key, object })),
    );
    this.#byStem = Map.groupBy(leavers, ({ key }) => key.replace(CONTENT_SUFFIX, ""));
  }

  take(key: string): Leaver | undefined {
    return this.#byStem.get(key.replace(CONTENT_SUFFIX, ""))?.shift();
  }

  rest(): Leaver[] {
    return [...this.#byStem.values()].flat();
  }
}

function changesOf(id: string, old: SideUnit | undefined, unit: SideUnit, leavers: Leavers): Change[] {
  if (unit.error !== null) return [];
  return [...unit.objects].flatMap(([key, object]) => {
    const leaver = old?.objects.has(key) ? undefined : leavers.take(key);
    const change = compareObjects(old?.objects.get(key) ?? leaver?.object, object);
    if (leaver === undefined || leaver.id === id) return change ?? [];
    return { ...(change ?? changeOf(object, "move")), from: unitRefOf(leaver.id) };
  });
}

/** Why changes that are shown would not reach the cluster, or may be wrong. */
function caveatsOf(old: SideUnit | undefined, { declared, release }: SideUnit): string[] {
  const caveats = {
    "it is suspended, so these changes wait": declared !== undefined && Reflect.get(declared.spec, "suspend") === true,
    "its strategy is ApplyOnce, so a resource that was applied is not applied again":
      old !== undefined && declared?.kind === "ClusterResourceSet" && declared.spec.strategy === "ApplyOnce",
    "the chart's files changed but not its version, so nothing is upgraded; raise the version, or set reconcileStrategy: Revision":
      release?.trigger !== undefined && release.trigger === old?.release?.trigger,
    "it does not render in the base, so all its objects show as new": Boolean(old?.error),
  };
  return Object.entries(caveats).flatMap(([caveat, applies]) => (applies ? [caveat] : []));
}

/** Warnings that the change has nothing to do with are left out. An error that the base has too is only a warning. */
function remarksOf(
  old: SideUnit | undefined,
  unit: SideUnit,
  hasChanges: boolean,
): Pick<UnitDiff, "errors" | "warnings"> {
  const { error, warnings, refusals = [] } = unit;
  if (error !== null && error === old?.error) {
    return { errors: [], warnings: [`not compared, since it fails in the base too: ${error}`] };
  }
  return {
    errors: error === null ? refusals : [error],
    warnings: hasChanges
      ? [...warnings, ...caveatsOf(old, unit)]
      : warnings.filter((warning) => !old?.warnings.includes(warning)),
  };
}

/** What a secret replaces may be its earlier value, which is no longer known, so that goes too. */
function maskedLines(lines: readonly Line[], hide: (text: string) => string): Line[] {
  const keyOf = (text: string): string => /^[\s-]*(?:[\w./-]+(?::\s|=))?/.exec(text)?.[0] ?? "";
  const secretKeys = new Set(
    lines.filter(({ mark, text }) => mark === "+" && hide(text) !== text).map(({ text }) => keyOf(text)),
  );
  return lines.map((line) => {
    const text = hide(line.text);
    const isReplaced = line.mark === "-" && text === line.text && secretKeys.has(keyOf(text));
    return { ...line, text: isReplaced ? `${keyOf(text)}***` : text };
  });
}

function masked(unit: UnitDiff, secrets: readonly string[]): UnitDiff {
  if (secrets.length === 0) return unit;
  const hide = (text: string): string => mask(text, secrets);
  const changes = unit.changes.map((change) => ({
    ...change,
    name: hide(change.name),
    lines: maskedLines(change.lines, hide),
  }));
  return { ...unit, changes, errors: unit.errors.map(hide), warnings: unit.warnings.map(hide) };
}

/** What going from one side to the other does to a cluster. Texts are masked after comparing, so no change is lost. */
export function compareSides(before: Side, after: Side, secrets: readonly string[]): UnitDiff[] {
  const leavers = new Leavers(before, after);
  const changed = new Map([...after].map(([id, unit]) => [id, changesOf(id, before.get(id), unit, leavers)]));
  const lost = Map.groupBy(leavers.rest(), ({ id }) => id);
  const isWanted = ({ key }: Leaver): boolean => after.values().some(({ objects }) => objects.has(key));
  return [...new Set([...after.keys(), ...lost.keys()])]
    .sort()
    .map((id): UnitDiff => {
      const losses = (lost.get(id) ?? []).flatMap((leaver) => {
        const fate = isWanted(leaver) ? undefined : fateOf(before, after, id, leaver.object);
        return fate ? changeOf(leaver.object, fate) : [];
      });
      const changes = [...losses, ...(changed.get(id) ?? [])];
      const unit = after.get(id);
      const remarks = unit ? remarksOf(before.get(id), unit, changes.length > 0) : { errors: [], warnings: [] };
      return masked({ ...unitRefOf(id), changes, ...remarks }, secrets);
    })
    .filter(({ changes, errors, warnings }) => changes.length + errors.length + warnings.length > 0);
}

/** The side without generated values, in the releases that the other side renders from other inputs. */
export async function steadied(side: Side, other: Side): Promise<Side> {
  const steady = async ([id, unit]: [string, SideUnit]): Promise<[string, SideUnit]> => {
    const { release, declared } = unit;
    if (release === undefined || release === other.get(id)?.release) return [id, unit];
    return [id, { ...unit, objects: keyed(await release.steady(), declared) }];
  };
  return new Map(await Promise.all([...side].map(steady)));
}
