import { nameSchema } from "../api/names.ts";
import { unitRefOf } from "../api/unit-id.ts";
import { InputError } from "../diagnostics/errors.ts";
import { suggestion } from "../diagnostics/nearest-name.ts";
import { KINDS } from "../kinds/registry.ts";
import type { Ports } from "../scheduling/ports.ts";
import { declarationsOf } from "../store/records/cluster.ts";
import { type Assignment, assignments, planRef, readAssignment } from "../store/records/fleet.ts";
import { interventionsRef } from "../store/records/interventions.ts";
import { type Records, unlessNewer } from "../store/table/records.ts";

/** One unit of a cluster, by its id; a whole cluster; or, with neither, the fleet. */
export interface Scope {
  readonly cluster?: string | undefined;
  readonly unit?: string | undefined;
}
export type OnCluster = Scope & { readonly cluster: string };

/** Whether the text is `NAME`, `NAMESPACE/NAME`, `KIND/NAME` or the whole id. A kind may be in any letter case. */
export function namesUnit(text: string, id: string): boolean {
  const { kind, namespace, name } = unitRefOf(id);
  const forms = [name, `${namespace}/${name}`, `${kind}/${name}`, id];
  return forms.some((form) => form.toLowerCase() === text.toLowerCase());
}

/** @throws InputError unless the text names exactly one of the ids. */
export function chooseUnit(text: string, ids: readonly string[], cluster: string): string {
  const [id, ...others] = ids.filter((one) => namesUnit(text, one));
  if (id === undefined) {
    const names = ids.map((one) => unitRefOf(one).name);
    throw new InputError(
      `${cluster} has no unit "${text}"${suggestion(text, names)}; \`fairlead tree\` lists its units`,
    );
  }
  if (others.length > 0) throw new InputError(`"${text}" is ambiguous; name one of ${[id, ...others].join(", ")}`);
  return id;
}

export function unknownClusterError(name: string, known: readonly string[]): InputError {
  return new InputError(
    `the fleet has no cluster "${name}"${suggestion(name, known)}; \`fairlead status\` lists its clusters`,
  );
}

/**
 * The named clusters or, if none is named, all.
 * @throws InputError for a name that the fleet does not have.
 */
export async function selectClusters({ records }: Pick<Ports, "records">, names: readonly string[]): Promise<string[]> {
  const all = [...(await records.values(assignments))].flatMap(([name, one]) => ("removed" in one ? [] : name));
  const unknown = names.find((name) => !all.includes(name));
  if (unknown) throw unknownClusterError(unknown, all);
  return names.length > 0 ? [...names] : all;
}

/** One that has never been valid has no assignment. It can be suspended all the same, ahead of its correction. */
async function isInvalidCluster(records: Records, name: string): Promise<boolean> {
  const { problems = [] } = (await unlessNewer(records.get(planRef))) ?? {};
  return nameSchema.safeParse(name).success && problems.some(({ cluster }) => cluster === name);
}

export async function clustersIn(ports: Ports, { cluster }: Scope): Promise<string[]> {
  return cluster === undefined ? selectClusters(ports, []) : [cluster];
}

/** @throws InputError for a cluster that the fleet does not have. */
export async function requireAssignment(records: Records, cluster: string): Promise<Assignment> {
  const assignment = await readAssignment(records, cluster);
  if (assignment) return assignment;
  throw unknownClusterError(cluster, await selectClusters({ records }, []));
}

/**
 * The scope with its unit as an id. With `orSource`, a text that names no unit may name a source that was suspended by hand.
 * @throws InputError for a cluster or a unit that does not exist.
 */
export async function resolveScope<S extends Scope>(
  { records }: Ports,
  given: S,
  { orSource = false } = {},
): Promise<Pick<S, "cluster"> & Scope> {
  const { cluster, unit } = given;
  if (cluster === undefined) {
    if (unit !== undefined) throw new InputError(`name the cluster that "${unit}" is on`);
    return { cluster };
  }
  if (!(await isInvalidCluster(records, cluster))) await requireAssignment(records, cluster);
  if (unit === undefined) return { cluster };
  const ids = [...(await records.values(declarationsOf(cluster))).keys()];
  const units = ids.filter((id) => KINDS.has(unitRefOf(id).kind));
  const mayBeSource = orSource && !units.some((id) => namesUnit(unit, id));
  const suspended = mayBeSource ? Object.keys((await records.get(interventionsRef(cluster)))?.units ?? {}) : [];
  return { cluster, unit: chooseUnit(unit, [...new Set([...units, ...suspended])], cluster) };
}

/** As commands take it: `prod-eu Kustomization/flux-system/apps`, or `--fleet`. */
export function argumentsOf({ cluster, unit }: Scope): string {
  return cluster === undefined ? "--fleet" : [cluster, unit].filter(Boolean).join(" ");
}

export function describeScope({ cluster, unit }: Scope): string {
  return unit === undefined ? (cluster ?? "the fleet") : `${unit} on ${cluster}`;
}
