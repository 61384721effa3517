import { randomBytes, randomUUID } from "node:crypto";
import { glob, mkdir, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { GENERATED_KEYS } from "../../shared/store/secrets/sealing.ts";
import { folderSecrets, secretFile } from "../../shared/store/secrets/secrets.ts";
import type { SecretEditor } from "../aws/secret-editor.ts";

/** A running function sees either the old value or the new one, never a part. */
export function folderEditor(directory: string): SecretEditor {
  return {
    ...folderSecrets(directory),
    async set(name, value) {
      const file = secretFile(directory, name);
      const draft = `${file}.${randomUUID()}`;
      await mkdir(dirname(file), { recursive: true, mode: 0o700 });
      await writeFile(draft, value, { mode: 0o600, flush: true });
      await rename(draft, file);
    },
    delete: (name) => rm(secretFile(directory, name)),
    list: () =>
      Array.fromAsync(glob(secretFile("**", "*"), { cwd: directory }), async (path) => {
        const name = path.slice(0, path.lastIndexOf("."));
        return { name, changedAt: (await stat(secretFile(directory, name))).mtime };
      }),
  };
}

/** Does for a folder of secrets what the stack does on AWS: generates the keys once, and keeps them. */
export async function provideKeys(directory: string): Promise<void> {
  const editor = folderEditor(directory);
  for (const name of GENERATED_KEYS) {
    if (!(await editor.get(name))) await editor.set(name, randomBytes(32).toString("hex"));
  }
}
