import { randomBytes } from "node:crypto";
import { rename, writeFile } from "node:fs/promises";
import { MIRROR_KEY, SEALING_KEY } from "../../shared/state/sealing.ts";
import { folderSecrets, secretFile } from "../../shared/state/secrets.ts";

async function provideKey(directory: string, name: string): Promise<void> {
  if (await folderSecrets(directory).get(name)) return;
  const file = secretFile(directory, name);
  await writeFile(`${file}.new`, randomBytes(32).toString("hex"), { mode: 0o600, flush: true });
  await rename(`${file}.new`, file);
}

/** Does for a folder of secrets what the stack does on AWS: generates the keys once, and keeps them. */
export async function provideSealingKey(directory: string): Promise<void> {
  for (const name of [SEALING_KEY, MIRROR_KEY]) await provideKey(directory, name);
}
