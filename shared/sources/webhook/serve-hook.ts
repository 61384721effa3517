import pMap from "p-map";
import { describeUnit } from "../../api/unit-id.ts";
import { InputError, UnreachableError } from "../../diagnostics/errors.ts";
import { LIMITS, overLimit } from "../../diagnostics/limits.ts";
import { holds } from "../../formats/cel.ts";
import { type JsonObject, jsonObjectSchema, parseJsonAs } from "../../formats/json.ts";
import type { Ports } from "../../scheduling/ports.ts";
import { wakeAll } from "../../scheduling/wake.ts";
import { addressOf, type Hook, type HookTarget, hookCallsOn, hooksAt, openHooks } from "../../store/records/hooks.ts";
import type { Secrets } from "../../store/secrets/secrets.ts";
import { clusterKey } from "../../store/values/key.ts";
import type { IssuerKeys } from "./identity-token.ts";
import type { WebhookRequest } from "./proof.ts";
import { mirrorKeysOf, type WebhookAnswer } from "./receive.ts";
import { type Admitted, admit } from "./receiver-types.ts";

export interface HookPorts extends Ports {
  readonly secrets: Secrets;
  readonly keysOf: IssuerKeys;
}

/** What one Receiver makes of a request. */
interface Decision extends WebhookAnswer {
  readonly targets: readonly HookTarget[];
}

const NOT_FOUND: WebhookAnswer = { status: 404, message: "no Receiver has this path" };
const NOT_SERVING: WebhookAnswer = {
  status: 503,
  message: "the Receiver is suspended, or its cluster cannot be reached",
};
/** Where clusters differ, the sender hears of the one that got furthest. */
const FURTHEST_FIRST = [200, 500, 400, 503];

/** As in Flux, only a body that is said to be JSON is read. @throws InputError */
function bodyOf({ headers, body }: WebhookRequest): JsonObject {
  if (!/(^|,)\s*application\/json\s*($|[;,])/i.test(headers["content-type"] ?? "")) return {};
  const parsed = parseJsonAs(jsonObjectSchema, body);
  if (parsed === undefined) throw new InputError("the body is not a JSON object");
  return parsed;
}

/** A filter that fails stops only its own target. */
function choose(request: WebhookRequest, hook: Hook, { req, claims }: Admitted): Decision {
  const faults = hook.isIncomplete
    ? ["it names a resource that it cannot reconcile; `fairlead status` says which"]
    : [];
  const targets = hook.targets.filter(({ id, filters, res = {} }) => {
    try {
      return filters.every((filter) => {
        req ??= bodyOf(request);
        return holds(filter, { res, req, ...(claims && { claims }) });
      });
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      faults.push(
        `the filter for ${describeUnit(id)} cannot be evaluated${hook.holdsSecrets ? "" : `: ${error.message}`}`,
      );
      return false;
    }
  });
  const [fault] = faults;
  return { targets, status: fault ? 500 : 200, message: fault ?? `resources asked to reconcile: ${targets.length}` };
}

async function decide({ keysOf, log }: HookPorts, request: WebhookRequest, hook: Hook): Promise<Decision> {
  const decision = await admit(request, hook, keysOf).then(
    (admitted) => choose(request, hook, admitted),
    (error: unknown): Decision => {
      if (!(error instanceof InputError || error instanceof UnreachableError)) throw error;
      const message = hook.holdsSecrets ? "the request is refused" : error.message;
      return { targets: [], status: error instanceof InputError ? 400 : 503, message };
    },
  );
  // The message may quote the request, which may hold the path or the token.
  log.info("receiver called", { receiver: hook.id, status: decision.status, resources: decision.targets.length });
  return decision;
}

async function askToReconcile(ports: HookPorts, chosen: readonly (readonly [string, HookTarget])[]): Promise<void> {
  const mirrors = await mirrorKeysOf(ports, [...new Set(chosen.flatMap(([, { urls = [] }]) => urls))]);
  const units = chosen.filter(([, { urls }]) => urls === undefined);
  const call = { at: ports.clock.now() };
  await pMap(units, ([cluster, { id }]) => ports.records.overwrite(hookCallsOn(cluster).ref(id), call), {
    concurrency: 16,
  });
  await wakeAll(ports, [...mirrors, ...new Set(units.map(([cluster]) => clusterKey(cluster)))]);
}

/** Serves `/hook/DIGEST` for every cluster that has a Receiver there, with Flux's answers. The path is as secret as the token. */
export async function serveHook(ports: HookPorts, digest: string, request: WebhookRequest): Promise<WebhookAnswer> {
  if (request.body.length > LIMITS.hook.max) return { status: 413, message: overLimit("the payload", LIMITS.hook) };
  if (!/^[0-9a-f]{64}$/.test(digest)) return NOT_FOUND;
  const path = `/hook/${digest}`;
  const records = await ports.records.values(hooksAt(await addressOf(ports.secrets, path)));
  if (records.size === 0) return NOT_FOUND;
  const decisions: Decision[] = [];
  const chosen: [cluster: string, target: HookTarget][] = [];
  // Clusters with the same Receiver have the same sealed text, so each variant is judged once.
  for (const [sealed, alike] of Map.groupBy(records, ([, record]) => record.sealed)) {
    for (const hook of sealed === undefined ? [] : await openHooks(ports.secrets, path, sealed)) {
      const decision = await decide(ports, request, hook);
      decisions.push(decision);
      for (const [cluster] of alike) for (const target of decision.targets) chosen.push([cluster, target]);
    }
  }
  await askToReconcile(ports, chosen);
  const [furthest = NOT_SERVING] = FURTHEST_FIRST.flatMap((status) => decisions.filter((one) => one.status === status));
  return { status: furthest.status, message: furthest.message };
}
