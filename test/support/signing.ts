import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createMessage, generateKey, sign } from "openpgp";

/** Somebody with a PGP key. `options` go to the key's generation; with a `date`, signatures bear it too. */
export async function pgpSigner(options = {}) {
  const { privateKey, publicKey } = await generateKey({ userIDs: [{ name: "Test" }], format: "object", ...options });
  const signatureOf = async (text) => {
    const message = await createMessage({ binary: Buffer.from(text) });
    return (await sign({ message, signingKeys: privateKey, detached: true, date: options.date })).trimEnd();
  };
  async function write(repository, type, ref, text) {
    const file = join(repository.workTree, ".git", "signed");
    await writeFile(file, text);
    const oid = await repository.git("hash-object", "-w", "-t", type, file);
    await repository.git("update-ref", ref, oid);
    return oid;
  }
  return {
    publicKey: publicKey.armor(),

    /** Puts a signed commit on top of `main`. `edit` changes it after the signing. */
    async commit(repository, edit = (text) => text) {
      const [tree, parent] = (await repository.git("rev-parse", "main^{tree}", "main")).split("\n");
      const person = "Zoë <z@example.com> 1700000000 +0000";
      const [head, body] = [`tree ${tree}\nparent ${parent}\nauthor ${person}\ncommitter ${person}\n`, "\nSigned\r\n"];
      const signature = (await signatureOf(head + body)).replaceAll("\n", "\n ");
      const oid = await write(repository, "commit", "refs/heads/main", edit(`${head}gpgsig ${signature}\n${body}`));
      await repository.git("push", "origin", "main");
      return oid;
    },

    async tag(repository, name, commit) {
      const text = `object ${commit}\ntype commit\ntag ${name}\ntagger T <t@example.com> 1700000000 +0000\n\nRelease\n`;
      await write(repository, "tag", `refs/tags/${name}`, `${text}${await signatureOf(text)}\n`);
    },
  };
}
