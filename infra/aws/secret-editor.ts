import {
  CreateSecretCommand,
  DeleteSecretCommand,
  DescribeSecretCommand,
  PutSecretValueCommand,
  RestoreSecretCommand,
  SecretsManagerClient,
} from "@aws-sdk/client-secrets-manager";
import { InputError } from "../../shared/diagnostics/errors.ts";
import { GENERATED_KEYS } from "../../shared/store/secrets/sealing.ts";
import { listSecrets, type Secrets, secretsManagerSecrets } from "../../shared/store/secrets/secrets.ts";
import { AWS_CLIENT_OPTIONS, unlessAwsError } from "../../shared/system/aws-client.ts";
import { systemClock } from "../../shared/system/clock.ts";

/** An operator's side of the secret store. The functions only read. */
export interface SecretEditor extends Secrets {
  set(name: string, value: string): Promise<void>;
  /** The secret must exist. */
  delete(name: string): Promise<void>;
  list(): Promise<{ name: string; changedAt: Date | undefined }[]>;
}

export function secretsManagerEditor(prefix: string): SecretEditor {
  const client = new SecretsManagerClient(AWS_CLIENT_OPTIONS);
  return {
    get: (name) => secretsManagerSecrets(prefix, systemClock).get(name),
    async set(name, SecretString) {
      const SecretId = prefix + name;
      const found = await unlessAwsError(
        ["ResourceNotFoundException"],
        client.send(new DescribeSecretCommand({ SecretId })),
      );
      if (found?.DeletedDate) {
        await client.send(new RestoreSecretCommand({ SecretId }));
        if (GENERATED_KEYS.includes(name)) {
          throw new InputError(
            `${name} was deleted, and is now restored with its old value, which opens what it has sealed; nothing was stored`,
          );
        }
      }
      if (found) await client.send(new PutSecretValueCommand({ SecretId, SecretString }));
      else await client.send(new CreateSecretCommand({ Name: SecretId, SecretString }));
    },
    async delete(name) {
      await client.send(new DeleteSecretCommand({ SecretId: prefix + name }));
    },
    list: async () =>
      Array.from(await listSecrets(client, prefix), ([name, { LastChangedDate }]) => ({
        name,
        changedAt: LastChangedDate,
      })),
  };
}
