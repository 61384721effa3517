import { readFile } from "node:fs/promises";
import { join } from "node:path";
import {
  GetSecretValueCommand,
  paginateListSecrets,
  type SecretListEntry,
  SecretsManagerClient,
} from "@aws-sdk/client-secrets-manager";
import { codeOf, InputError } from "../../diagnostics/errors.ts";
import { AWS_CLIENT_OPTIONS, isAwsError, unlessAwsError } from "../../system/aws-client.ts";
import type { Clock } from "../../system/clock.ts";

/** Names are paths such as `sources/NAMESPACE/NAME`, built only from validated parts. */
export interface Secrets {
  /** @throws InputError if this one secret cannot be read, so that only what uses it fails. */
  get(name: string): Promise<string | undefined>;
  /** Whether a recent list has the name. Only a store that bills each `get` offers it. */
  isListed?(name: string): Promise<boolean>;
}

/** Secrets Manager's limit. A folder and a cluster's Secrets are held to it too, so that what works in one works in all. */
export const MAX_SECRET_BYTES = 65_536;

const REFUSALS = ["EACCES", "EISDIR", "AccessDeniedException", "DecryptionFailure"];
/** Secrets Manager's answer for a secret that is deleted, during the days in which it can still be restored. */
const DELETED = "InvalidRequestException";

function classify(name: string, error: unknown): unknown {
  const refusal = REFUSALS.find((code) => codeOf(error) === code || isAwsError(error, code));
  if (refusal === undefined) return error;
  return new InputError(`the secret ${name} cannot be read (${refusal}); check it and its rights`, { cause: error });
}

/** The secret NAME is the file `NAME.secret`; the suffix lets one name be the prefix of another. */
export function secretFile(directory: string, name: string): string {
  return join(directory, `${name}.secret`);
}

export function folderSecrets(directory: string): Secrets {
  return {
    get: (name) =>
      readFile(secretFile(directory, name), "utf8").catch((error: unknown) => {
        if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return undefined;
        throw classify(name, error);
      }),
  };
}

/** How long a function may go on using a value that was replaced. */
export const REREAD_MS = 180_000;
/** How long a function may go on believing that a secret does not exist. */
export const ABSENCE_MS = 10_000;

/** How long Secrets Manager may take to list a new secret. */
export const LIST_LAG_MS = 300_000;

/** By their names without the prefix. Deleted secrets are left out, and the list may lag. */
export async function listSecrets(client: SecretsManagerClient, prefix: string): Promise<Map<string, SecretListEntry>> {
  const pages = paginateListSecrets({ client, pageSize: 100 }, { Filters: [{ Key: "name", Values: [prefix] }] });
  const entries = (await Array.fromAsync(pages)).flatMap(({ SecretList = [] }) => SecretList);
  return new Map(
    entries.flatMap((entry) => (entry.Name?.startsWith(prefix) ? [[entry.Name.slice(prefix.length), entry]] : [])),
  );
}

/** Keeps each value for a few minutes, so a rotated secret takes effect without a deploy. */
export function secretsManagerSecrets(prefix: string, clock: Clock): Secrets {
  const client = new SecretsManagerClient(AWS_CLIENT_OPTIONS);
  const answers = new Map<string, { value: string | undefined; at: number }>();
  let listing: { names: Promise<Map<string, unknown>>; at: number } | undefined;
  return {
    async isListed(name) {
      if (!listing || clock.now() - listing.at >= REREAD_MS)
        listing = { names: listSecrets(client, prefix), at: clock.now() };
      try {
        return (await listing.names).has(name);
      } catch (error) {
        listing = undefined;
        throw error;
      }
    },
    async get(name) {
      const known = answers.get(name);
      if (known && clock.now() - known.at < (known.value === undefined ? ABSENCE_MS : REREAD_MS)) return known.value;
      const reading = client.send(new GetSecretValueCommand({ SecretId: prefix + name }));
      const found = await unlessAwsError(["ResourceNotFoundException", DELETED], reading).catch((error: unknown) => {
        throw classify(name, error);
      });
      const value = found && (found.SecretString ?? Buffer.from(found.SecretBinary ?? []).toString());
      answers.set(name, { value, at: clock.now() });
      return value;
    },
  };
}
