import { objectIdOf } from "../../api/manifest.ts";
import { messageOf, shorten } from "../../diagnostics/errors.ts";
import type { Waiting } from "../../store/values/waiting.ts";
import { awaitTimeFor, command, rollbackArgs } from "./command.ts";
import { askToRollBack, uninstallToReinstall } from "./deletions.ts";
import type { ReleaseAction } from "./helm/release-record.ts";
import { remediationOf } from "./helm/release-step.ts";
import { HelmError } from "./helm/run-helm.ts";
import type { StoredRelease } from "./helm/storage.ts";
import type { Release } from "./release.ts";

const MESSAGE_LENGTH = 1200;

/** Only a revision that we made in this attempt is remediated, never one that was found running. */
export function countFailure(release: Release, action: ReleaseAction, revision: number, why: string): void {
  const { run, record } = release;
  const failures = record.failures + 1;
  const remediated =
    record.attempt === undefined || remediationOf(run.unit.spec, action, failures).undoBy === undefined;
  const message = shorten(`${action} failed: ${why}`, MESSAGE_LENGTH);
  const failure = { action, revision, message, at: run.ports.clock.now(), remediated };
  release.note({ failures, attempt: undefined, failure });
}

async function rollBack(release: Release, latest: StoredRelease, failed: number): Promise<string | Waiting> {
  const { run, spec, ref, storage, record } = release;
  const good = record.good === undefined ? undefined : await storage.read(record.good);
  if (good === undefined) return "there is no good revision to roll back to";
  const isDone = latest.revision > failed && latest.status === "deployed";
  if (!isDone) {
    const late = awaitTimeFor(run, "rollback");
    if (late) return late;
    const restored = new Set((await release.refsIn(good)).map(objectIdOf));
    const toDelete = (await release.refsIn(latest)).filter((one) => !restored.has(objectIdOf(one)));
    const spared = toDelete.length > 0 ? await askToRollBack(release, failed, toDelete) : [];
    if ("for" in spared) return spared;
    await release.begin({});
    await command(run, ref, rollbackArgs(spec, ref, good), { spared });
  }
  release.note({ good: isDone ? latest.revision : latest.revision + 1, generatedWarnings: undefined });
  return `rolled back to revision ${good.revision}`;
}

/** Undoes a failed revision as the spec asks. A remediation that fails is reported, and not repeated. */
export async function remediate(release: Release, latest: StoredRelease | undefined): Promise<Waiting | undefined> {
  const { run, ref, storage } = release;
  const { failure, failures } = release.record;
  if (failure === undefined) return undefined;
  const { undoBy } = remediationOf(run.unit.spec, failure.action, failures);
  let result = "uninstalled";
  try {
    const done = await (undoBy === "rollback" && latest
      ? rollBack(release, latest, failure.revision)
      : uninstallToReinstall(release, ref, failure.action === "install" ? failure.revision : undefined));
    if (typeof done === "object") return done;
    if (typeof done === "string") result = done;
    // The install that follows the uninstall of a failed upgrade has retries of its own.
    else if (done && failure.action === "upgrade") release.note({ failures: 0 });
  } catch (error) {
    if (!(error instanceof HelmError)) throw error;
    // Helm leaves a rollback pending when one of its hooks fails.
    if (undoBy === "rollback" && latest) await storage.markFailed(latest.revision + 1, error.message);
    result = shorten(`the ${undoBy} failed too: ${messageOf(error)}`, MESSAGE_LENGTH / 2);
  }
  release.note({ failure: { ...failure, remediated: true, message: `${failure.message}; ${result}` } });
  return undefined;
}
