import { z } from "zod";
import { setsCommitStatus } from "../api/notification.ts";
import { InputError } from "../diagnostics/errors.ts";
import { parseYaml } from "../formats/yaml/read.ts";
import { githubAppOf } from "../sources/git/github-app.ts";
import { type Credentials, parseSecret, readCredentials } from "../sources/remote/credentials.ts";
import { LOGIN, type SecretUse } from "../sources/remote/secret-uses.ts";
import { describeSecret, withCarried } from "../store/secrets/carried.ts";
import type { Secrets } from "../store/secrets/secrets.ts";
import type { Recipient } from "./recipient.ts";

/** A recipient with the contents of its secrets. */
export interface Endpoint extends Omit<Recipient, "address"> {
  readonly address: URL;
  readonly token: string | undefined;
  readonly headers: Readonly<Record<string, string>>;
  readonly credentials: Credentials;
}

const headersSchema = z.record(z.string().regex(/^[\w-]+$/), z.coerce.string().regex(/^[ -~]*$/));

/** The keys that only a Provider's Secret has. */
const secretSchema = z
  .object({
    address: z.string().trim(),
    token: z.string().trim(),
    proxy: z.string(),
    headers: z.preprocess(
      (value) => (typeof value === "string" ? parseYaml(value, { file: "" })[0]?.value : value),
      headersSchema,
    ),
  })
  .partial();

/** A Provider's `secretRef` and `certSecretRef`. */
export const PROVIDER: SecretUse = {
  name: "provider",
  needs: (key, value) => Object.hasOwn(secretSchema.shape, key) || LOGIN.needs(key, value),
};

async function readSecret(secrets: Secrets, name: string | undefined): Promise<z.output<typeof secretSchema>> {
  if (name === undefined) return {};
  const refusal = `in ${describeSecret(name)}, address and token must be strings, and headers a map of HTTP headers`;
  return parseSecret(secretSchema, (await secrets.get(name)) ?? "", refusal);
}

/** A repository's address may also be the one that it is cloned from by SSH. */
function urlOf(address: string, { type }: Recipient): URL {
  const overSsh = setsCommitStatus(type) ? /^(?:ssh:\/\/)?\w+@([^:/]+)(?::\d+\/|[:/])(.+)$/.exec(address) : null;
  const url = URL.parse(overSsh ? `https://${overSsh[1]}/${overSsh[2]}` : address);
  if (url?.protocol === "https:" || url?.protocol === "http:") return url;
  throw new InputError("it needs an HTTP or HTTPS URL, as spec.address or as address in its secret");
}

function lackOf({ type, token, channel, credentials }: Endpoint): string | undefined {
  if (type === "pagerduty" && !channel) return "the routing key as spec.channel";
  const hasLogin = token || credentials.password || (type === "github" && githubAppOf(credentials));
  const lacksToken = type === "generic-hmac" ? !token : setsCommitStatus(type) && !hasLogin;
  return lacksToken ? "a token in its secret" : undefined;
}

/** @throws InputError, which never quotes the address or a secret, if nothing could be sent. */
export async function endpointOf(store: Secrets, recipient: Recipient): Promise<Endpoint> {
  const secrets = withCarried(store, recipient.carried);
  const credentials = await readCredentials(secrets, recipient.secret, recipient.certSecret);
  const { address, token, proxy, headers = {} } = await readSecret(secrets, recipient.secret);
  if (proxy) throw new InputError("its secret names a proxy, which is not supported");
  const url = urlOf(address ?? recipient.address ?? "", recipient);
  const endpoint = { ...recipient, address: url, token, headers, credentials };
  const lack = lackOf(endpoint);
  if (lack) throw new InputError(`it needs ${lack}`);
  return endpoint;
}
