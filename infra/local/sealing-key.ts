import { randomBytes } from "node:crypto";
import { rename, writeFile } from "node:fs/promises";
import { SEALING_KEY } from "../../shared/state/sealing.ts";
import { folderSecrets, secretFile } from "../../shared/state/secrets.ts";

/** Does for a folder of secrets what the stack's `SealingKey` does on AWS: generates the key once, and keeps it. */
export async function provideSealingKey(directory: string): Promise<void> {
  if (await folderSecrets(directory).get(SEALING_KEY)) return;
  const file = secretFile(directory, SEALING_KEY);
  await writeFile(`${file}.new`, randomBytes(32).toString("hex"), { mode: 0o600, flush: true });
  await rename(`${file}.new`, file);
}
