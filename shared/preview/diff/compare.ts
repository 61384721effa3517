import type { Manifest } from "../../api/manifest.ts";
import { type UnitRef, unitRefOf } from "../../api/unit-id.ts";
import { caveat } from "../../diagnostics/diagnostic.ts";
import { deletionConcernsOf } from "./deletion-risks.ts";
import { fieldLines, type Line } from "./field-diff.ts";
import { type Removal, type Removals, removalsBetween } from "./removals.ts";
import type { Concern, Risk } from "./risk.ts";
import { concealName, concealVersions, maskText, type Secrecy, type Version } from "./secrecy.ts";
import { isAmong, type Owned, objectsIn, type Remark, type TreeUnit, type UnitTree } from "./unit-tree.ts";
import { concernsOf } from "./update-risks.ts";

export interface Change extends UnitRef {
  readonly action: "create" | "update" | "move" | Removal;
  /** The unit that rendered the object before, if that is another. */
  readonly from?: UnitRef;
  readonly lines: readonly Line[];
}

export interface Remarks<T = string> {
  readonly errors: readonly T[];
  readonly warnings: readonly T[];
}

export interface UnitDiff extends UnitRef, Remarks {
  /** The chart and version that a release leaves and gets, if those differ. */
  readonly chart?: { readonly from: string; readonly to: string };
  readonly changes: readonly Change[];
  readonly risks?: readonly Risk[];
  /** Those of its warnings that the base has too. They matter only if the change touches the unit. */
  readonly inherited?: readonly string[];
}

type Unmasked = Omit<UnitDiff, keyof Remarks | "risks" | "inherited"> &
  UnitRemarks & { readonly risks: readonly (UnitRef & Concern)[] };
type UnitRemarks = Remarks<Remark> & { readonly inherited?: readonly Remark[] };

/** The suffix that kustomize's generators derive from an object's content. */
const CONTENT_SUFFIX = /(?<=^\/(?:ConfigMap|Secret)\/.*)-[24-9bcdfghkmt]{10}$/;

/** For objects that hold no secret but a Secret's own data. */
const NO_SECRETS: Secrecy = { secrets: [], redact: (text) => text };

const identityOf = ({ cluster, key }: Owned): string => `${cluster} ${key}`;
const stemOf = ({ cluster, key }: Owned): string => `${cluster} ${key.replace(CONTENT_SUFFIX, "")}`;

export function changeOf(version: Version, action: Change["action"], secrecy = NO_SECRETS): Change {
  return { action, ...concealName(version, secrecy), lines: [] };
}

type Shown = ReturnType<typeof concealVersions>;

function shownOf(before: Version | undefined, after: Version, secrecy: Secrecy): Shown {
  return before?.object === after.object ? undefined : concealVersions(before, after, secrecy);
}

function compareVersions(
  before: Version | undefined,
  after: Version,
  secrecy: Secrecy,
  shown: Shown,
): Change | undefined {
  const lines = shown ? fieldLines(...shown) : [];
  return lines.length === 0 ? undefined : { ...changeOf(after, before ? "update" : "create", secrecy), lines };
}

/** Undefined if nothing that a diff shows has changed. */
export function compareObjects(before: Manifest | undefined, after: Manifest): Change | undefined {
  const [old, fresh] = [before && { object: before, key: "" }, { object: after, key: "" }];
  return compareVersions(old, fresh, NO_SECRETS, shownOf(old, fresh, NO_SECRETS));
}

function isFrozen(old: TreeUnit | undefined, { rendering }: TreeUnit): boolean {
  const key = rendering?.frozen?.key;
  return key !== undefined && old !== undefined && key === (old.rendering?.frozen?.key ?? "");
}

/** Why changes that are shown would not reach the cluster, or may be wrong. */
function caveatsOf(old: TreeUnit | undefined, unit: TreeUnit): Remark[] {
  const { declared, rendering } = unit;
  const caveats = {
    "it is suspended, so these changes wait": declared?.spec.suspend,
    [rendering?.frozen?.why ?? ""]: isFrozen(old, unit),
    "it does not render in the base, so all its objects show as new": Boolean(old?.error),
  };
  return Object.entries(caveats).flatMap(([message, applies]) => (applies ? [caveat(message)] : []));
}

const prefixed = (prefix: string, remark: Remark): Remark => ({ ...remark, message: `${prefix}: ${remark.message}` });

/** Warnings that the change has nothing to do with are left out. An error that the base has too is only a warning. */
function remarksOf(old: TreeUnit | undefined, unit: TreeUnit, hasChanges: boolean): UnitRemarks {
  const { error, warnings, refusals } = unit;
  if (error && (error.code === "NotFetched" || isAmong([old?.error], error))) {
    const why = error.code === "NotFetched" ? "" : ", since it fails in the base too";
    const told = [prefixed(`not compared${why}`, error)];
    return { errors: [], warnings: told, inherited: isAmong([old?.error], error) ? told : [] };
  }
  const known = refusals.filter((refusal) => isAmong(old?.refusals, refusal));
  const inherited = known.map((refusal) => prefixed("it fails in the base too", refusal));
  return {
    inherited,
    errors: error ? [error] : refusals.filter((refusal) => !known.includes(refusal)),
    warnings: [
      ...inherited,
      ...warnings.filter((one) => !isAmong(old?.warnings, one) || (hasChanges && one.code === "MissingValues")),
      ...(hasChanges ? caveatsOf(old, unit) : []),
    ],
  };
}

function masked(unit: Unmasked, secrecy: Secrecy): UnitDiff {
  const hide = (text: string): string => maskText(secrecy, text);
  const told = ({ message, mayQuoteSecrets }: Remark | Concern): string => maskText(secrecy, message, mayQuoteSecrets);
  const named = <T extends UnitRef>(ref: T): T => ({ ...ref, namespace: hide(ref.namespace), name: hide(ref.name) });
  const changes = unit.changes.map((change) => ({
    ...named(change),
    ...(change.from && { from: named(change.from) }),
    lines: change.lines.map((line) => ({ ...line, text: hide(line.text) })),
  }));
  const chart = unit.chart && { chart: { from: hide(unit.chart.from), to: hide(unit.chart.to) } };
  const risks = unit.risks.map((risk): Risk => {
    const { type, kind, namespace, name } = named(risk);
    return { type, kind, namespace, name, message: told(risk) };
  });
  const [errors = [], warnings = [], inherited = []] = [unit.errors, unit.warnings, unit.inherited].map((all) =>
    all?.map(told),
  );
  return { ...named(unit), ...chart, changes, risks, errors, warnings, inherited };
}

/** What happens to one object. */
interface Step {
  readonly version: Owned;
  readonly change: Change | undefined;
  readonly concerns: readonly Concern[];
}

/** The faults that the change brings. Where the earlier ones are not known, those of an object that changes. */
function newFaultsOf(
  old: TreeUnit | undefined,
  unit: TreeUnit,
  key: string,
  formerKey = key,
  isChanged = false,
): Concern[] {
  if (old?.faults === undefined && !isChanged) return [];
  const known = new Set(old?.faults?.get(formerKey)?.map(({ message }) => message));
  const faults = (unit.faults?.get(key) ?? []).filter(({ message }) => !known.has(message));
  // The key of a map may be made from a secret.
  return faults.map((fault) => ({ ...fault, mayQuoteSecrets: unit.fake !== undefined }));
}

/** Each object of the later tree as it follows its earlier version, or one that a unit has dropped. Before those, the removals. */
function stepsBetween(before: UnitTree, after: UnitTree, removals: Removals, secrecy: Secrecy): Step[] {
  const [earlier, later] = [objectsIn(before), objectsIn(after)];
  const isDropped = ({ id, key }: Owned): boolean => !after.get(id)?.objects.has(key);
  const dropped = Map.groupBy(earlier.filter(isDropped), stemOf);
  const changed = later.flatMap((version): Step[] => {
    const { id, key } = version;
    const [old, unit] = [before.get(id), after.get(id)];
    if (unit === undefined || unit.error) return [];
    const object = old?.objects.get(key);
    const former = object ? { ...version, object, fake: old?.fake } : dropped.get(stemOf(version))?.shift();
    const shown = shownOf(former, version, secrecy);
    const change = compareVersions(former, version, secrecy, shown);
    const answer = unit.answers?.get(key);
    const update = former &&
      shown &&
      !isFrozen(old, unit) && { unit, key, shown, before: former.object, after: version.object };
    const concerns = [
      ...(update ? concernsOf(update) : answer ? [answer] : []),
      ...(answer ? [] : newFaultsOf(before.get(former?.id ?? id), unit, key, former?.key, change !== undefined)),
    ];
    if (former === undefined || former.id === id) return [{ version, change, concerns }];
    return [
      { version, concerns, change: { ...(change ?? changeOf(version, "move", secrecy)), from: unitRefOf(former.id) } },
    ];
  });
  const wanted = new Set(later.map(identityOf));
  const lost = [...dropped.values()].flat().flatMap((version): Step[] => {
    const removal = wanted.has(identityOf(version)) ? undefined : removals.of(version.id, version.object);
    return removal ? [{ version, change: changeOf(version, removal, secrecy), concerns: [] }] : [];
  });
  return [...lost, ...changed];
}

/** What going from one tree to the other does to a cluster. */
export function compareTrees(before: UnitTree, after: UnitTree, secrecy: Secrecy, holdsAreOn = true): UnitDiff[] {
  const removals = removalsBetween(before, after);
  const steps = stepsBetween(before, after, removals, secrecy);
  const versionsOf = (isChosen: (step: Step) => boolean): Owned[] =>
    steps.filter(isChosen).map(({ version }) => version);
  const deleted = versionsOf(({ change }) => change?.action === "delete");
  const recreated = versionsOf(({ concerns }) => concerns.some(({ type }) => type === "recreated"));
  const ofDeletions = deletionConcernsOf({ before, after, removals, deleted, recreated }, holdsAreOn).map(
    ([version, concern]): Step => ({ version, change: undefined, concerns: [concern] }),
  );
  const byUnit = Map.groupBy([...steps, ...ofDeletions], ({ version }) => version.id);
  return [...new Set([...after.keys(), ...removals.leaving])]
    .sort()
    .map((id): UnitDiff => {
      const own = byUnit.get(id) ?? [];
      const changes = own.flatMap(({ change }) => change ?? []);
      const risks = own.flatMap(({ version, concerns }) =>
        concerns.map((one) => ({ ...concealName(version, secrecy), ...one })),
      );
      const [old, unit] = [before.get(id), after.get(id)];
      const [from, to] = [old?.rendering?.chart, unit?.rendering?.chart];
      const chart = from && to && from !== to ? { chart: { from, to } } : {};
      const unseen = old?.error ? [prefixed("the objects that go with it are not shown", old.error)] : [];
      const remarks = unit ? remarksOf(old, unit, changes.length > 0) : { errors: [], warnings: unseen };
      return masked({ ...unitRefOf(id), ...chart, changes, risks, ...remarks }, secrecy);
    })
    .filter(
      ({ chart, changes, risks = [], errors, warnings }) =>
        chart || [...changes, ...risks, ...errors, ...warnings].length > 0,
    );
}
