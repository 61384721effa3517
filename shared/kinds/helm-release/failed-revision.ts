import { describeObject, inNamespace, refOf } from "../../api/manifest.ts";
import { judgeHealth } from "../../cluster/health/rules.ts";
import { findPodTrouble, runsPods } from "../../cluster/health/workloads.ts";
import { readEach } from "../../cluster/objects/objects.ts";
import { shorten } from "../../diagnostics/errors.ts";
import { inPlainWords } from "../../diagnostics/plain-words.ts";
import { parseRendered } from "./helm/rendered.ts";
import type { StoredRelease } from "./helm/storage.ts";
import type { Release } from "./release.ts";

/** Leaves room in the failure's message for what is wrong with a Pod. */
const HELM_WORDS_LENGTH = 600;

/**
 * Why Helm calls a revision failed. Where it waited for a hook or a workload, it tells only that the time ran out, so the
 * Pods are looked at, before a remediation removes them.
 */
export async function whyFailed({ run: { objects, ports } }: Release, failed: StoredRelease): Promise<string> {
  const said = inPlainWords(failed.description.replace(/^\w+ "[^"]*" failed: /, ""));
  const hooks = failed.hooks.filter(({ last_run }) => ["Running", "Failed"].includes(last_run?.phase ?? ""));
  const refs = (hooks.length > 0 ? hooks : [failed])
    .flatMap(({ manifest }) => parseRendered(manifest))
    .filter((manifest) => runsPods(manifest, manifest))
    .map((manifest) => refOf(inNamespace(manifest, failed.namespace)));
  const now = ports.clock.now();
  const all = await readEach(refs, async (ref) => ({ ref, live: await objects.orElse(objects.get(ref), undefined) }));
  const unhealthy = all.flatMap(({ ref, live }) =>
    live && judgeHealth(ref, live, now).state !== "Ready" ? { ref, live } : [],
  );
  const found = await findPodTrouble(objects, unhealthy, now);
  return found ? `${shorten(said, HELM_WORDS_LENGTH)}; ${describeObject(found.workload.ref)}: ${found.trouble}` : said;
}
