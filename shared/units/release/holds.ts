import { appliedObjectsOf } from "../../helm/release-objects.ts";
import type { StoredRelease } from "../../helm/storage.ts";
import { type Manifest, type ObjectRef, objectIdOf, refOf } from "../../model/manifest.ts";
import { Postponed } from "../outcome.ts";
import type { ReleaseJob } from "./job.ts";

async function ensureAllowed({ run }: ReleaseJob, refs: readonly ObjectRef[]): Promise<void> {
  if (refs.length === 0) return;
  const distinct = [...new Map(refs.map((ref) => [objectIdOf(ref), ref])).values()];
  const message = await run.holdOn(run.id, { target: run.located.target, refs: distinct });
  if (message !== undefined) throw new Postponed({ kind: "held", message });
}

/** For a unit that stays, and uninstalls to install anew. @throws Postponed while that is held. */
export async function ensureMayUninstall(job: ReleaseJob): Promise<void> {
  const { run } = job;
  await run.begin();
  await ensureAllowed(job, (await run.ledger.inventories.load(run.id)).entries);
}

/** Helm deletes what the new revision lacks. @throws Postponed while that is held. */
export async function ensureMayUpgrade(job: ReleaseJob, from: StoredRelease, to: readonly Manifest[]): Promise<void> {
  const { run, ref } = job;
  // Whether a kind has namespaces may not be known yet, so a new object stands for both readings.
  const kept = new Set(
    to
      .map(refOf)
      .flatMap((one) => ["", one.namespace || ref.namespace].map((namespace) => objectIdOf({ ...one, namespace }))),
  );
  const { entries } = await run.ledger.inventories.load(run.id);
  const present = [...entries, ...(await appliedObjectsOf(from, ref, run.objects)).map(refOf)];
  await ensureAllowed(
    job,
    present.filter((one) => !kept.has(objectIdOf(one))),
  );
}
