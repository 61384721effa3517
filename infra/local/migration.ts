import { randomUUID } from "node:crypto";
import { parseKubeconfig } from "../../shared/cluster/connection/kubeconfig.ts";
import { type Access, accessOf } from "../../shared/cluster/connection/kubeconfig-access.ts";
import { InputError, messageOf, unlessThrown } from "../../shared/diagnostics/errors.ts";
import { FLEET_SECRET } from "../../shared/sources/remote/credentials.ts";
import { assignments, planRef } from "../../shared/store/records/fleet.ts";
import { fleetSuspensionRef, interventionsRef } from "../../shared/store/records/interventions.ts";
import { GENERATED_KEYS } from "../../shared/store/secrets/sealing.ts";
import { LIST_LAG_MS, REREAD_MS } from "../../shared/store/secrets/secrets.ts";
import type { Item } from "../../shared/store/table/table.ts";
import { type Mark, markRef } from "./migration-mark.ts";
import type { Side } from "./migration-side.ts";

interface Migration {
  readonly source: Side;
  readonly target: Side;
  readonly force: boolean;
  readonly say: (line: string) => void;
}

export interface Migrated {
  /** `cancelled`: the target's own unfinished migration to the source was called off. `already`: nothing was left to do. */
  readonly outcome: "moved" | "cancelled" | "already";
  /** When the target may begin to work. */
  readonly startsAt: number;
}

/** Whether anything was deployed or commanded. A new stage plans by itself, so its table is never empty. */
function holdsFleet(items: readonly Item[]): boolean {
  const commands = [fleetSuspensionRef.sk, interventionsRef("").sk];
  return items.some(({ pk, sk }) => /^(inventory|history)\//.test(pk) || commands.includes(sk));
}

/** A kubeconfig that is missing or unusable fails its cluster on either side, so it is no reason to stay. */
async function runsPlugin(kubeconfig: string | undefined, context: string | undefined): Promise<boolean> {
  const read = async (): Promise<Access> => accessOf(parseKubeconfig(kubeconfig ?? "", undefined), context);
  return Boolean((await unlessThrown(InputError, read()))?.user.exec);
}

/** What `fairlead up` was given on its command line does not move, nor do the programs of its machine. */
async function lackedByStage(source: Side, secrets: ReadonlyMap<string, string>): Promise<string[]> {
  const assigned = [...(await source.ports.records.values(assignments))].flatMap(([name, one]) =>
    "removed" in one ? [] : [{ name, ...one }],
  );
  const withFile: string[] = [];
  const withPlugin: string[] = [];
  for (const {
    name,
    connection: { kubeconfig },
  } of assigned) {
    if (!kubeconfig || kubeconfig.imported) continue;
    if (!kubeconfig.secret) withFile.push(name);
    else if (await runsPlugin(secrets.get(`kubeconfigs/${kubeconfig.secret}`), kubeconfig.context))
      withPlugin.push(name);
  }
  const [names, ofPlugins] = [withFile.join(", "), withPlugin.join(", ")];
  const needsLogin = assigned.some(({ artifact }) => artifact.mirror.secret === FLEET_SECRET);
  return [
    names && `a stage has no --kubeconfig, so give these Clusters a connection.kubeconfig.secret first: ${names}`,
    ofPlugins &&
      `a stage has no exec plugins, so give these Clusters a token, a certificate or connection.eks first: ${ofPlugins}`,
    needsLogin && !secrets.has(FLEET_SECRET)
      ? `the fleet repository's credentials are not stored, so set the secret ${FLEET_SECRET} first`
      : "",
  ];
}

/** What a person should know before the target is replaced. `isReturn`: the source has its fleet from the target. */
async function objectionsTo(
  { source, target }: Migration,
  there: Mark | undefined,
  isReturn: boolean,
): Promise<string[]> {
  const { name } = target.host;
  const [ours, theirs] = [await source.secrets(), await target.secrets()];
  const differing = [...theirs.keys()].filter(
    (one) => !GENERATED_KEYS.includes(one) && ours.has(one) && ours.get(one) !== theirs.get(one),
  );
  const [from, to] = await Promise.all([source, target].map(({ ports }) => ports.records.get(planRef)));
  const isSpare = isReturn || there?.state === "filling";
  return [
    !isSpare && holdsFleet(await target.items()) ? `${name} holds a fleet already, whose records would be lost` : "",
    !isSpare && differing.length > 0 ? `${name} has other values of these secrets: ${differing.join(", ")}` : "",
    target.host.isStage && to?.location !== undefined && to.location !== from?.location
      ? `${name} follows another repository, branch or path, and would deploy and prune by that`
      : "",
    ...(target.host.isStage ? await lackedByStage(source, new Map([...theirs, ...ours])) : []),
  ].filter(Boolean);
}

/** Answers the target's first mark. @throws InputError if the migration is not to begin. */
async function admit(migration: Migration, here: Mark | undefined, there: Mark | undefined): Promise<Mark> {
  const { source, force } = migration;
  const { name } = source.host;
  if (here?.state === "filling") throw new InputError(`${name} holds only part of the fleet of ${here.other}`);
  if (!holdsFleet(await source.items()))
    throw new InputError(`${name} has deployed nothing, so there is nothing to move; check --to`);
  const hasLeft = here?.state === "left";
  const objections = [
    ...(hasLeft ? [`the fleet has left ${name} for ${here.other}, which may still be writing to the clusters`] : []),
    ...(await objectionsTo(migration, there, there?.state === "left" && there.id === here?.id)),
  ];
  if (objections.length > 0 && !force)
    throw new InputError(
      ["nothing was changed, because", ...objections].join("\n- ").concat("\nGive --force to go on even so"),
    );
  return { id: randomUUID(), state: "filling", other: name };
}

/** The target stops before the source does, and starts only when it has everything. Each step is safe to repeat. */
async function fill({ source, target, say }: Migration, mark: Mark): Promise<void> {
  const stop = (side: Side): Promise<void> => {
    const told = new Set<string>();
    return side.stop((keys) => {
      for (const key of new Set(keys).difference(told)) say(`Waiting for ${side.host.name} to finish with ${key}…`);
      for (const key of keys) told.add(key);
    });
  };
  await target.mark(mark);
  await stop(target);
  await source.mark({ id: mark.id, state: "left", other: target.host.name });
  await stop(source);
  say(`Copying the secrets, snapshots and records to ${target.host.name}…`);
  const { secrets } = target.host;
  for (const [name, value] of await source.secrets()) {
    if ((await secrets.get(name)) !== value) await secrets.set(name, value);
  }
  await target.takeSnapshots(source);
  await target.takeItems(source);
}

/**
 * A stage's functions remember secrets, the sealing keys among them, and must have forgotten the old ones first. The new
 * ones must be listed, or a cluster would use a shared secret in place of its own.
 */
async function start(side: Side, mark: Mark): Promise<number> {
  const startsAt = side.ports.clock.now() + (side.host.isStage ? Math.max(REREAD_MS, LIST_LAG_MS) : 0);
  await side.mark({ ...mark, state: "filled" });
  await side.startAt(startsAt);
  await side.mark({ ...mark, state: "arrived" });
  return startsAt;
}

/** Moves a fleet, or goes on with a migration that was interrupted. At no time can both sides work. */
export async function migrateFleet(migration: Migration): Promise<Migrated> {
  const { source, target } = migration;
  const [here, there] = await Promise.all([source, target].map(({ ports }) => ports.records.get(markRef)));
  const paired = there?.id === here?.id ? there : undefined;
  if (paired && here?.state === "filling") {
    return { outcome: "cancelled", startsAt: await start(target, paired) };
  }
  const begun = here?.state === "left" ? paired : undefined;
  if (begun?.state === "arrived") return { outcome: "already", startsAt: target.ports.clock.now() };
  const mark = begun ?? (await admit(migration, here, there));
  // Most of the bytes move, and a missing right shows, while the source still works.
  if (begun === undefined) await target.takeSnapshots(source);
  try {
    if (mark.state === "filling") await fill(migration, mark);
    return { outcome: "moved", startsAt: await start(target, mark) };
  } catch (error) {
    const ways = "Run the same command again to finish it, or with the other --to to go back";
    throw new Error(`the migration has stopped halfway: ${messageOf(error)}. ${ways}`, { cause: error });
  }
}
