import { createHmac } from "node:crypto";
import { z } from "zod";
import type { ReceiverType } from "../../api/receiver.ts";
import { InputError } from "../../diagnostics/errors.ts";
import { type JsonObject, jsonObjectSchema, parseJsonAs } from "../../formats/json.ts";
import type { Hook } from "../../store/records/hooks.ts";
import { assertFromGoogle, claimsFor, type IssuerKeys } from "./identity-token.ts";
import { matches, type WebhookRequest } from "./proof.ts";

/** What a request gives the filters, beside its own body. */
export interface Admitted {
  readonly req?: JsonObject;
  readonly claims?: JsonObject;
}

/** @throws InputError if the request is not one of this type's sender. */
type Check = (request: WebhookRequest, hook: Hook, keysOf: IssuerKeys) => Promise<Admitted>;

function proven(isProven: (request: WebhookRequest, token: string) => boolean): Check {
  return async (request, { secret }) => {
    if (!isProven(request, secret.token)) throw new InputError("the signature or the token is missing or wrong");
    return {};
  };
}

/** The first of the headers that is there holds `ALGORITHM=HEX`. */
function signedIn(...names: string[]): Check {
  return proven(({ headers, body }, token) => {
    const given = names.map((name) => headers[name]).find(Boolean) ?? "";
    const [, algorithm, hex] = /^(sha1|sha256|sha512)=(.*)$/.exec(given) ?? [];
    return (
      algorithm !== undefined && matches(hex?.toLowerCase(), createHmac(algorithm, token).update(body).digest("hex"))
    );
  });
}

function bodyAs<T>(schema: z.ZodType<T>, body: Buffer, expected: string): T {
  const value = parseJsonAs(schema, body);
  if (value === undefined) throw new InputError(`the body is not ${expected}`);
  return value;
}

const hasJson: Check = async ({ body }) => {
  bodyAs(jsonObjectSchema, body, "a JSON object");
  return {};
};

const signedByNexus = proven(({ headers, body }, token) =>
  matches(headers["x-nexus-webhook-signature"], createHmac("sha1", token).update(body).digest("hex")),
);

const text = z.string().min(1);
const cdEventSchema = z.object({
  context: z.object({ id: text, source: text, type: z.string().regex(/^dev\.cdeventsx?\./), timestamp: text }),
  subject: z.object({ id: text }),
});

const pushSchema = z.object({ message: z.object({ data: z.string() }) });
const optionalText = z.string().default("");
const imageEventSchema = z.object({ action: optionalText, digest: optionalText, tag: optionalText });

const signedAsByGitHub = signedIn("x-hub-signature-256", "x-hub-signature");

/** For each type: how a request is checked, and the header that `spec.events` is compared with. */
const TYPES: Readonly<Record<ReceiverType, { readonly check: Check; readonly eventHeader?: string }>> = {
  generic: { check: async () => ({}) },
  "generic-hmac": { check: signedIn("x-signature") },
  "generic-oidc": {
    check: async ({ headers }, { oidcProviders }, keysOf) => ({
      claims: await claimsFor(keysOf, headers.authorization, oidcProviders),
    }),
  },
  github: { check: signedAsByGitHub, eventHeader: "x-github-event" },
  bitbucket: { check: signedAsByGitHub, eventHeader: "x-event-key" },
  gitlab: {
    check: proven(({ headers }, token) => matches(headers["x-gitlab-token"], token)),
    eventHeader: "x-gitlab-event",
  },
  harbor: { check: proven(({ headers }, token) => matches(headers.authorization, token)) },
  nexus: { check: (...args) => signedByNexus(...args).then(() => hasJson(...args)) },
  quay: { check: hasJson },
  dockerhub: { check: hasJson },
  acr: { check: hasJson },
  cdevents: {
    check: async ({ body }) => {
      bodyAs(cdEventSchema, body, "a CDEvent");
      return {};
    },
    eventHeader: "ce-type",
  },
  gcr: {
    check: async ({ headers, body }, { secret }, keysOf) => {
      await assertFromGoogle(keysOf, headers.authorization, secret);
      const { data } = bodyAs(pushSchema, body, "a message of Pub/Sub").message;
      return { req: bodyAs(imageEventSchema, Buffer.from(data, "base64"), "an event of a registry") };
    },
  },
};

/** @throws InputError if the proof is wrong or the event is not listed, and UnreachableError if that cannot be told. */
export async function admit(request: WebhookRequest, hook: Hook, keysOf: IssuerKeys): Promise<Admitted> {
  const { check, eventHeader } = TYPES[hook.type];
  const admitted = await check(request, hook, keysOf);
  if (eventHeader === undefined || hook.events.length === 0) return admitted;
  const event = request.headers[eventHeader]?.toLowerCase();
  if (hook.events.some((listed) => listed.toLowerCase() === event)) return admitted;
  throw new InputError("the Receiver's spec.events does not list this event");
}
