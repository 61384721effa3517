import { type Manifest, refOf } from "../../shared/model/manifest.ts";
import { type UnitRef, unitRefOf } from "../../shared/model/unit-id.ts";
import { RULED_OUT } from "../cli/rendering.ts";
import { type Fate, fateOf } from "./fate.ts";
import { fieldLines, type Line } from "./field-diff.ts";
import { PLACEHOLDERS, presentable } from "./presentable.ts";
import { maskerOf, textsOf, withoutUnknown } from "./secrecy.ts";
import { keyed, type Side, type SideUnit } from "./side.ts";

export interface Change extends UnitRef {
  readonly action: "create" | "update" | "move" | Fate;
  /** The unit that rendered the object before, if that is another. */
  readonly from?: UnitRef;
  readonly lines: readonly Line[];
}

export interface UnitDiff extends UnitRef {
  /** The chart and version that a release leaves and gets, if those differ. */
  readonly chart?: { readonly from: string; readonly to: string };
  readonly changes: readonly Change[];
  readonly errors: readonly string[];
  readonly warnings: readonly string[];
}

/** The only texts of an earlier object that may be shown, beside those that it keeps. Undefined if all may. */
export type KnownTexts = (object: Manifest) => ReadonlySet<string> | undefined;

/** The warnings that a unit's objects may differ from those that the engine would render. */
const INCOMPLETE = /^(rendered without|these variables)|not compared/;
/** The suffix that kustomize's generators derive from an object's content. */
const CONTENT_SUFFIX = /(?<=^\/(?:ConfigMap|Secret)\/.*)-[24-9bcdfghkmt]{10}$/;

export function changeOf(object: Manifest, action: Change["action"], lines: readonly Line[] = []): Change {
  const { kind, namespace, name } = refOf(object);
  return { action, kind, namespace, name, lines };
}

/** Undefined if nothing that a diff shows has changed. */
export function compareObjects(
  before: Manifest | undefined,
  after: Manifest,
  knownOf?: KnownTexts,
): Change | undefined {
  if (before === after) return undefined;
  const [old, fresh] = [before ? presentable(before) : {}, presentable(after, before)];
  const lines = fieldLines(old, fresh);
  if (lines.length === 0) return undefined;
  const known = before && knownOf?.(before);
  if (known === undefined) return changeOf(after, before ? "update" : "create", lines);
  const kept = new Set([...textsOf(fresh), ...PLACEHOLDERS]);
  const shown = withoutUnknown(old, (text) => kept.has(text) || known.has(text));
  return changeOf(after, "update", fieldLines(shown, fresh));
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

function changesOf(
  id: string,
  old: SideUnit | undefined,
  unit: SideUnit,
  leavers: Leavers,
  knownOf?: KnownTexts,
): Change[] {
  if (unit.error !== null) return [];
  return [...unit.objects].flatMap(([key, object]) => {
    const leaver = old?.objects.has(key) ? undefined : leavers.take(key);
    const change = compareObjects(old?.objects.get(key) ?? leaver?.object, object, knownOf);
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
  const onlyWarning = (warning: string): Pick<UnitDiff, "errors" | "warnings"> => ({ errors: [], warnings: [warning] });
  const { error, warnings, refusals = [] } = unit;
  if (error?.endsWith(RULED_OUT)) return onlyWarning(`not compared: ${error}`);
  if (error !== null && error === old?.error)
    return onlyWarning(`not compared, since it fails in the base too: ${error}`);
  const matters = (warning: string): boolean =>
    !old?.warnings.includes(warning) || (hasChanges && INCOMPLETE.test(warning));
  return {
    errors: error === null ? refusals : [error],
    warnings: [...warnings.filter(matters), ...(hasChanges ? caveatsOf(old, unit) : [])],
  };
}

/** Those of a unit that is no longer rendered. */
function partingRemarksOf(before: Side, after: Side, id: string): Pick<UnitDiff, "errors" | "warnings"> {
  const { error, parent = "" } = before.get(id) ?? {};
  const manifest = before.get(parent)?.objects.get(id);
  const isDeleted = manifest === undefined || fateOf(before, after, parent, manifest) === "delete";
  return { errors: [], warnings: error && isDeleted ? [`the objects that go with it are not shown: ${error}`] : [] };
}

function masked(unit: UnitDiff, hide: (text: string) => string): UnitDiff {
  const named = <T extends UnitRef>(ref: T): T => ({ ...ref, namespace: hide(ref.namespace), name: hide(ref.name) });
  const changes = unit.changes.map((change) => ({
    ...named(change),
    ...(change.from && { from: named(change.from) }),
    lines: change.lines.map((line) => ({ ...line, text: hide(line.text) })),
  }));
  return { ...named(unit), changes, errors: unit.errors.map(hide), warnings: unit.warnings.map(hide) };
}

/** What going from one side to the other does to a cluster. Texts are masked after comparing, so no change is lost. */
export function compareSides(before: Side, after: Side, secrets: readonly string[], knownOf?: KnownTexts): UnitDiff[] {
  const hide = secrets.length > 0 ? maskerOf(secrets) : undefined;
  const leavers = new Leavers(before, after);
  const changed = new Map([...after].map(([id, unit]) => [id, changesOf(id, before.get(id), unit, leavers, knownOf)]));
  const lost = Map.groupBy(leavers.rest(), ({ id }) => id);
  const isWanted = ({ key }: Leaver): boolean => after.values().some(({ objects }) => objects.has(key));
  return [...new Set([...after.keys(), ...before.keys()])]
    .sort()
    .map((id): UnitDiff => {
      const losses = (lost.get(id) ?? []).flatMap((leaver) => {
        const fate = isWanted(leaver) ? undefined : fateOf(before, after, id, leaver.object);
        return fate ? changeOf(leaver.object, fate) : [];
      });
      const changes = [...losses, ...(changed.get(id) ?? [])];
      const [old, unit] = [before.get(id), after.get(id)];
      const [from, to] = [old?.chart, unit?.chart];
      const chart = from && to && from !== to ? { chart: { from, to } } : {};
      const remarks = unit ? remarksOf(old, unit, changes.length > 0) : partingRemarksOf(before, after, id);
      const diff = { ...unitRefOf(id), ...chart, changes, ...remarks };
      return hide ? masked(diff, hide) : diff;
    })
    .filter(({ chart, changes, errors, warnings }) => chart || changes.length + errors.length + warnings.length > 0);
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
