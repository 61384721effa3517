import { diagnosticsOf, messageOf, shorten } from "../../diagnostics/errors.ts";
import type { Lease } from "../../scheduling/lease.ts";
import { type Finding, type Question, questionsOf, subscriptionsOf } from "../../store/records/mirrors.ts";
import { withCarried } from "../../store/secrets/carried.ts";
import type { Secrets } from "../../store/secrets/secrets.ts";
import type { Item } from "../../store/table/table.ts";
import { subjectOf } from "../../store/values/key.ts";
import type { Selector } from "../../store/values/mirror.ts";
import { logBugs } from "../../system/log.ts";
import type { FetchPorts } from "./fetch-mirror.ts";
import { checkUnsealed } from "./sealed-mirror.ts";

/** Whoever still needs the answer asks again. */
const QUESTION_LIFE_MS = 3_600_000;

async function search(ports: FetchPorts, lease: Lease, secrets: Secrets, question: Question): Promise<Finding> {
  const { mirror, commit, ref, sought } = question;
  const selectors: Selector[] = [...(ref ? [{ by: "name" as const, value: ref }] : []), sought];
  const remote = await checkUnsealed(ports.secrets, mirror, undefined, (opened) =>
    lease.watch(ports.checkRemote(opened, selectors, lease.signal, undefined, secrets)),
  );
  return remote.search?.(commit, sought) ?? "notFound";
}

/** Answers the questions among the items of a mirror's partition. One that cannot be answered fails nothing else. */
export async function answerQuestions(ports: FetchPorts, lease: Lease, items: readonly Item[]): Promise<void> {
  const { records, clock, log } = ports;
  const questions = questionsOf(subjectOf(lease.key));
  for (const [id, question] of await records.values(questions, items)) {
    if (question.at < clock.now() - QUESTION_LIFE_MS) await records.delete(questions.ref(id));
    else if (question.answer === undefined) {
      const subscriptions = await records.values(subscriptionsOf(subjectOf(lease.key)), items);
      const secrets = withCarried(ports.secrets, subscriptions.values().find(({ carried }) => carried)?.carried);
      const answer = await search(ports, lease, secrets, question).catch((error: unknown) => {
        lease.signal.throwIfAborted();
        logBugs(log, diagnosticsOf(error));
        return { error: shorten(messageOf(error), 500) };
      });
      await records.overwrite(questions.ref(id), { ...question, answer });
    }
  }
}
