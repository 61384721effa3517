import { z } from "zod";
import { InputError } from "../../diagnostics/errors.ts";
import { parseYaml } from "../../formats/yaml/read.ts";
import { describeSecret, type SecretRef } from "../../store/secrets/carried.ts";
import type { Secrets } from "../../store/secrets/secrets.ts";

/** YAML reads an id that is not in quotes as a number. */
const idSchema = z.union([z.string(), z.number()]).transform((id) => String(id).trim());

/** The keys of the Secret that Flux's `secretRef` would name. */
const credentialsSchema = z
  .object({
    username: z.string(),
    password: z.string(),
    bearerToken: z.string(),
    identity: z.string(),
    known_hosts: z.string(),
    accesskey: z.string(),
    secretkey: z.string(),
    githubAppID: idSchema,
    githubAppClientID: idSchema,
    githubAppInstallationID: idSchema,
    githubAppInstallationOwner: idSchema,
    githubAppPrivateKey: z.string(),
    githubAppBaseURL: z.string().trim(),
    "ca.crt": z.string(),
    caFile: z.string(),
    "tls.crt": z.string(),
    "tls.key": z.string(),
    certFile: z.string(),
    keyFile: z.string(),
    ".dockerconfigjson": z.unknown(),
    /** The secret is a Docker config itself. */
    auths: z.unknown(),
  })
  .partial();
export type Credentials = z.output<typeof credentialsSchema> & {
  /** The socket of the user's SSH agent. Only a command sets it, and no secret can. */
  readonly agent?: string;
};

export const CREDENTIAL_KEYS: readonly string[] = Object.keys(credentialsSchema.shape);

/** Where the credentials of the fleet repository are kept, if it needs any. */
export const FLEET_SECRET = "sources/flux-system/flux-system";

/** The names that a source's `secretRef` may mean on one cluster, the strongest first. */
export function secretNamesOf(cluster: string, namespace: string, name: string): [string, string] {
  return [`sources/${cluster}/${namespace}/${name}`, `sources/${namespace}/${name}`];
}

/** The reference that a name of `secretNamesOf` stands for. */
export function storedRefOf(secret: string): SecretRef | undefined {
  const [, namespace, name] = /^sources\/(?:[^/]+\/)?([^/]+)\/([^/]+)$/.exec(secret) ?? [];
  return namespace === undefined || name === undefined ? undefined : { namespace, name };
}

/** The entry of the store that a `secretRef` means on one cluster, if there is one. */
export async function findStored(secrets: Secrets, cluster: string, ref: SecretRef): Promise<string | undefined> {
  const candidates = secretNamesOf(cluster, ref.namespace, ref.name);
  // Few clusters have a secret of their own, so one that is not listed is asked for only if the shared one is missing.
  const order = (await secrets.isListed?.(candidates[0])) === false ? candidates.toReversed() : candidates;
  for (const candidate of order) if ((await secrets.get(candidate)) !== undefined) return candidate;
  return undefined;
}

/** Reads a secret's JSON or YAML. @throws InputError with this message alone, since the cause might quote the secret. */
export function parseSecret<T>(schema: z.ZodType<T>, text: string, refusal: string): T {
  try {
    return schema.parse(parseYaml(text, { file: "secret" })[0]?.value);
  } catch {
    throw new InputError(refusal);
  }
}

async function readKeys(secrets: Secrets, name: string | undefined): Promise<Credentials> {
  if (name === undefined) return {};
  const text = await secrets.get(name);
  if (text === undefined) throw new InputError(`the secret store has no ${name}; add it`);
  const refusal = `${describeSecret(name)} must be a JSON or YAML map of strings, such as username and password`;
  return parseSecret(credentialsSchema, text, refusal);
}

/** The certificate secret, if there is one, takes the place of any certificates in the other. @throws InputError */
export async function readCredentials(secrets: Secrets, secret?: string, certSecret?: string): Promise<Credentials> {
  const credentials = await readKeys(secrets, secret);
  if (certSecret === undefined) return credentials;
  const tls = await readKeys(secrets, certSecret);
  const { "ca.crt": ca, caFile, "tls.crt": cert, certFile, "tls.key": key, keyFile } = tls;
  return { ...credentials, "ca.crt": ca, caFile, "tls.crt": cert, certFile, "tls.key": key, keyFile };
}

export function basicAuthorization(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}`;
}

export function authorizationOf({ username, password, bearerToken }: Credentials): string | undefined {
  if (bearerToken) return `Bearer ${bearerToken.trim()}`;
  // Hosts that take a token as the password accept any user name, but not an empty one.
  return password || username ? basicAuthorization(username || "git", password ?? "") : undefined;
}
