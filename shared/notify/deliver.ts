import pMap from "p-map";
import type { ProviderType } from "../api/notification.ts";
import { describeUnit } from "../api/unit-id.ts";
import { codeOf, InputError, UnreachableError, unlessThrown } from "../diagnostics/errors.ts";
import type { Lease } from "../scheduling/lease.ts";
import type { Ports } from "../scheduling/ports.ts";
import type { NextRun } from "../scheduling/run-key.ts";
import { githubAppOf, installationToken } from "../sources/git/github-app.ts";
import { remoteHttp, tlsOptionsOf } from "../sources/remote/http.ts";
import { type Notice, noticesFor } from "../store/records/notices.ts";
import { describeSecret } from "../store/secrets/carried.ts";
import type { Secrets } from "../store/secrets/secrets.ts";
import { ConflictError } from "../store/table/records.ts";
import { subjectOf } from "../store/values/key.ts";
import { exchange, type HttpAnswer } from "../system/http-exchange.ts";
import { type Endpoint, endpointOf } from "./endpoint.ts";
import { groupKeyOf, type Post, postOf } from "./posts.ts";
import { openRecipient } from "./recipient.ts";

export interface NotifyPorts extends Ports {
  readonly secrets: Secrets;
}

type Holder = Pick<Lease, "key" | "signal" | "remainingMs">;

interface Unsent {
  readonly notice: Notice;
  /** Leaves a newer notice that has taken its place. */
  readonly remove: () => Promise<void>;
}

/** `dropped`: no retry could do any good. `rejected`: the provider works, and may well take other posts. */
type Receipt = { readonly is: "delivered" } | { readonly is: "dropped" | "rejected"; readonly why: string };

const MAX_TIMEOUT_MS = 30_000;

/** A Git host's way to say that it has no such commit, that the commit is full, or that it has this status already. */
function isFinalRefusal(type: ProviderType, { status, body }: HttpAnswer): boolean {
  if (type === "github") return status === 422;
  return type === "gitlab" && [400, 404].includes(status) && /cannot transition|commit not found/i.test(String(body));
}

function receiptOf(type: ProviderType, answer: HttpAnswer): Receipt {
  const { status, body } = answer;
  const why = `it answered ${status}`;
  if (isFinalRefusal(type, answer)) return { is: "dropped", why };
  if ([400, 413, 422].includes(status)) return { is: "rejected", why };
  if (status < 200 || status > 299) {
    throw new UnreachableError(status < 500 && status !== 429 ? `${why}; check its address and its secret` : why);
  }
  if (type === "slack" && /"ok"\s*:\s*false/.test(String(body))) {
    throw new UnreachableError("Slack did not take the message; check the channel and the token");
  }
  return { is: "delivered" };
}

/** The endpoint with a token from its GitHub App, if it has one. */
async function logIn(endpoint: Endpoint, signal: AbortSignal): Promise<Endpoint> {
  const app = endpoint.type === "github" ? githubAppOf(endpoint.credentials) : undefined;
  if (app === undefined) return endpoint;
  const token = await installationToken(remoteHttp(endpoint.credentials, signal), app, { statuses: "write" }).catch(
    () => {
      throw new UnreachableError("its GitHub App got no token; check its ID, its key, and that it may write statuses");
    },
  );
  return { ...endpoint, token };
}

/**
 * Redirects are not followed, since the body and the headers can hold credentials.
 * @throws UnreachableError, which quotes neither the address nor the answer.
 */
async function send({ url, headers, body }: Post, endpoint: Endpoint, signal: AbortSignal): Promise<Receipt> {
  const idleMs = Math.min(MAX_TIMEOUT_MS, endpoint.timeoutMs || MAX_TIMEOUT_MS);
  const options = {
    method: "POST",
    headers: { "user-agent": "fairlead", "content-type": "application/json", ...headers },
    signal: AbortSignal.any([signal, AbortSignal.timeout(idleMs)]),
    ...tlsOptionsOf(endpoint.credentials),
  };
  const limits = { idleMs, maxBytes: 2 ** 20 };
  const answer = await exchange(url, options, Buffer.from(body), limits).catch((error: unknown) => {
    const code = codeOf(error);
    throw new UnreachableError(`it gave no usable answer${code && code !== "ABORT_ERR" ? ` (${code})` : " in time"}`);
  });
  return receiptOf(endpoint.type, answer);
}

/** Oldest first. */
async function waitingFor({ records }: Ports, recipientId: string): Promise<Unsent[]> {
  const collection = noticesFor(recipientId);
  const waiting = [...(await records.list(collection)).found].map(([id, stored]) => ({
    notice: stored.value,
    remove: () => unlessThrown(ConflictError, records.delete(collection.ref(id), stored)),
  }));
  return waiting.sort((a, b) => a.notice.at - b.notice.at);
}

/** Answers why the provider rejected the group, whose notices then stay. */
async function sendGroup(
  ports: Ports,
  lease: Holder,
  endpoint: Endpoint,
  group: Unsent[],
): Promise<string | undefined> {
  const [first, ...others] = group.map(({ notice }) => notice);
  const post = first && postOf([first, ...others], endpoint, ports.clock.now());
  const receipt = post && (await send(post, endpoint, lease.signal));
  if (receipt?.is === "rejected") return receipt.why;
  const { subject: unit, revision } = first ?? {};
  const fields = { provider: endpoint.provider, unit, revision, clusters: group.length };
  if (receipt?.is === "dropped") ports.log.warn("notification dropped", { ...fields, reason: receipt.why });
  else if (receipt) ports.log.info("notified", fields);
  await pMap(group, ({ remove }) => remove(), { concurrency: 16 });
  return undefined;
}

/** The notices of one subject on one cluster go out in order, so each round takes only the first of them. */
async function sendAll(ports: Ports, lease: Holder, endpoint: Endpoint, all: readonly Unsent[]): Promise<NextRun> {
  const sequenceOf = ({ notice }: Unsent): string => `${notice.cluster} ${notice.alert} ${notice.subject}`;
  const sequences = Map.groupBy(all, sequenceOf);
  let rejection: string | undefined;
  for (;;) {
    const firsts = [...sequences.values()].flatMap((sequence) => sequence.splice(0, 1));
    if (firsts.length === 0) break;
    for (const group of Map.groupBy(firsts, ({ notice }) => groupKeyOf(endpoint.type, notice)).values()) {
      if (lease.remainingMs() < MAX_TIMEOUT_MS * 1.5) return "unfinished";
      const why = await sendGroup(ports, lease, endpoint, group);
      if (why === undefined) continue;
      rejection = why;
      for (const waiting of group) sequences.delete(sequenceOf(waiting));
    }
  }
  if (rejection) throw new UnreachableError(rejection);
  return "never";
}

/**
 * One pass of `notify`: sends what waits for one recipient. A notice is deleted only after its delivery.
 * @throws if the provider fails, so that its message backs off.
 */
export async function deliverNotices(ports: NotifyPorts, lease: Holder): Promise<NextRun> {
  const waiting = await waitingFor(ports, subjectOf(lease.key));
  const oldest = waiting[0]?.notice;
  if (oldest === undefined) return "never";
  // Other clusters get this long to report the same change.
  const dueAt = oldest.at + ports.timing.retryMs * 2;
  if (dueAt > ports.clock.now()) return { dueAt };
  const recipient = await openRecipient(ports.secrets, oldest.recipient);
  try {
    const endpoint = await logIn(await endpointOf(ports.secrets, recipient), lease.signal);
    return await sendAll(ports, lease, endpoint, waiting);
  } catch (error) {
    if (!(error instanceof InputError || error instanceof UnreachableError)) throw error;
    const secret = recipient.secret === undefined ? "" : ` (with ${describeSecret(recipient.secret)})`;
    throw new UnreachableError(`${describeUnit(recipient.provider)}: ${error.message}${secret}`);
  }
}
