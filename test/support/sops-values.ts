import { createCipheriv } from "node:crypto";

export const CIPHER = { dataKey: Buffer.alloc(32, 1), conceal: () => undefined };

/** Has the data key of every file. */
export const OPEN_KEYRING = { cipherFor: async () => CIPHER };

/** One value as `sops` writes it. */
export function encrypted(text, path, type = "str") {
  const iv = Buffer.alloc(32, 2);
  const cipher = createCipheriv("aes-256-gcm", CIPHER.dataKey, iv).setAAD(Buffer.from(`${path.join(":")}:`));
  const parts = [Buffer.concat([cipher.update(text), cipher.final()]), iv, cipher.getAuthTag()];
  const [data, nonce, tag] = parts.map((part) => part.toString("base64"));
  return `ENC[AES256_GCM,data:${data},iv:${nonce},tag:${tag},type:${type}]`;
}
