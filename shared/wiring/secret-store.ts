import { z } from "zod";
import { systemClock } from "../model/clock.ts";
import { folderSecrets, type Secrets, secretsManagerSecrets } from "../state/secrets.ts";
import { readEnvironment } from "./environment.ts";

const environmentSchema = z.object({
  FAIRLEAD_SECRETS_PREFIX: z.string(),
  FAIRLEAD_SECRETS_FOLDER: z.string().optional(),
  /** What `fairlead up` was given itself, and so does not put on disk. */
  FAIRLEAD_SECRETS_GIVEN: z
    .string()
    .transform((text) => z.record(z.string(), z.string()).parse(JSON.parse(text)))
    .default({}),
});

/** Secrets Manager or, in a local runtime, a folder. */
export function secretStore(): Secrets {
  const env = readEnvironment(environmentSchema);
  if (env.FAIRLEAD_SECRETS_FOLDER === undefined) return secretsManagerSecrets(env.FAIRLEAD_SECRETS_PREFIX, systemClock);
  const given = new Map(Object.entries(env.FAIRLEAD_SECRETS_GIVEN));
  const folder = folderSecrets(env.FAIRLEAD_SECRETS_FOLDER);
  return { get: async (name) => given.get(name) ?? folder.get(name) };
}
