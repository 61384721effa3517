import type { Key } from "openpgp";
import type { Signers } from "../../api/verify.ts";
import { InputError, rawMessageOf } from "../../diagnostics/errors.ts";
import { describeSecret } from "../../store/secrets/carried.ts";
import type { PublicKeys } from "../remote/signers.ts";
import type { RefTip } from "./refs.ts";

const KEY_BLOCK = /-----BEGIN PGP PUBLIC KEY BLOCK-----[\s\S]*?-----END PGP PUBLIC KEY BLOCK-----/g;

/** The texts hold one character for each byte, so that the payload is exactly what was signed. */
interface Signed {
  readonly payload: string;
  readonly signature: string | undefined;
}

function splitCommit(text: string): Signed {
  const header = /(?<=\n)gpgsig ([^\n]*\n(?: [^\n]*\n)*)/.exec(text.slice(0, text.indexOf("\n\n") + 1));
  if (header === null) return { payload: text, signature: undefined };
  const payload = text.slice(0, header.index) + text.slice(header.index + header[0].length);
  return { payload, signature: header[1]?.replaceAll("\n ", "\n") };
}

function splitTag(text: string): Signed {
  const start = text.lastIndexOf("\n-----BEGIN ") + 1;
  return start === 0
    ? { payload: text, signature: undefined }
    : { payload: text.slice(0, start), signature: text.slice(start) };
}

async function keysIn(keys: PublicKeys, secret: string): Promise<Key[]> {
  const { readKeys } = await import("openpgp");
  const blocks = Object.values(keys).flatMap((text) => text.match(KEY_BLOCK) ?? []);
  if (blocks.length === 0) throw new InputError(`${describeSecret(secret)} holds no armoured PGP public key`);
  const read = await Promise.all(blocks.map((armoredKeys) => readKeys({ armoredKeys }))).catch(() => {
    throw new InputError(`${describeSecret(secret)} holds a PGP key that cannot be read`);
  });
  return read.flat();
}

async function assertSigned(name: string, { payload, signature }: Signed, keys: Key[], secret: string): Promise<void> {
  if (signature === undefined) throw new InputError(`${name} is not signed`);
  if (!signature.startsWith("-----BEGIN PGP SIGNATURE"))
    throw new InputError(`${name} has a signature that is not PGP`);
  const { createMessage, readSignature, verify } = await import("openpgp");
  try {
    const { signatures } = await verify({
      message: await createMessage({ binary: Buffer.from(payload, "latin1") }),
      signature: await readSignature({ armoredSignature: signature }),
      verificationKeys: keys,
      format: "binary",
    });
    await Promise.any(
      signatures.map(async ({ keyID, verified }) => {
        await verified;
        // The library judges a key at the date that the signature claims, which the signer is free to choose.
        await Promise.any(keys.filter((key) => key.getKeys(keyID).length > 0).map((key) => key.getSigningKey(keyID)));
      }),
    );
  } catch (error) {
    let cause = error;
    while (cause instanceof AggregateError && cause.errors.length > 0) [cause] = cause.errors;
    throw new InputError(`${name} is not signed by a valid key in ${describeSecret(secret)}: ${rawMessageOf(cause)}`);
  }
}

/**
 * @param read gives the bytes of a Git object
 * @throws InputError unless all that `signers` asks for bears a good signature.
 */
export async function verifyGit(
  { commit, tag }: RefTip,
  read: (oid: string) => Promise<Buffer>,
  { secret, signed }: Signers,
  publicKeys: PublicKeys,
): Promise<void> {
  const keys = await keysIn(publicKeys, secret);
  const textOf = async (oid: string): Promise<string> => (await read(oid)).toString("latin1");
  if (signed !== "tag") {
    const text = await textOf(commit);
    if (!text.startsWith("tree ")) throw new InputError(`${commit} is not a commit`);
    await assertSigned(`the commit ${commit}`, splitCommit(text), keys, secret);
  }
  if (signed === "commit") return;
  if (tag === undefined) throw new InputError("verify.mode asks for a signed tag, and spec.ref gives no annotated tag");
  const text = await textOf(tag);
  if (!text.startsWith(`object ${commit}\n`))
    throw new InputError(`the tag does not point straight at the commit ${commit}`);
  await assertSigned(`the tag of ${commit}`, splitTag(text), keys, secret);
}
