import { createPublicKey, type KeyObject, verify } from "node:crypto";
import { z } from "zod";
import { InputError, unlessThrown } from "../../diagnostics/errors.ts";
import { parseJsonAs } from "../../formats/json.ts";
import { describeSecret } from "../../store/secrets/carried.ts";
import { CorruptDownloadError } from "../remote/remote.ts";
import type { PublicKeys } from "../remote/signers.ts";
import type { RegistryRepository } from "./registry-repository.ts";

const SIGNATURE_ANNOTATION = "dev.cosignproject.cosign/signature";
const BUNDLE_TYPE = "application/vnd.dev.sigstore.bundle";
const STATEMENT_TYPE = "application/vnd.in-toto+json";
const MAX_SIGNATURES = 100;
const CURVE_HASHES: Readonly<Record<string, string>> = { secp384r1: "sha384", secp521r1: "sha512" };

const simpleSigningSchema = z.object({
  critical: z.object({ image: z.object({ "docker-manifest-digest": z.string() }) }),
});

const bundleSchema = z.object({
  dsseEnvelope: z.object({
    payload: z.string(),
    payloadType: z.literal(STATEMENT_TYPE),
    signatures: z.array(z.object({ sig: z.string() })).max(MAX_SIGNATURES),
  }),
});

/** An attestation has the same form with another predicate, and is no approval. */
const statementSchema = z.object({
  predicateType: z.literal("https://sigstore.dev/cosign/sign/v1"),
  subject: z.array(z.object({ digest: z.object({ sha256: z.string() }) })),
});

/** A signature, the bytes that it is over, and the manifests that those name. */
interface Claim {
  readonly signature: string;
  readonly signed: Buffer;
  readonly digests: readonly string[];
}

async function unlessAbsent<T>(list: Promise<T[]>): Promise<T[]> {
  return (await unlessThrown(InputError, list))?.slice(-MAX_SIGNATURES) ?? [];
}

/** Up to cosign 2: the layers of the tag `sha256-….sig`. */
async function* taggedClaims(repository: RegistryRepository, digest: string): AsyncGenerator<Claim> {
  const layers = repository.digestOf(`${digest.replace(":", "-")}.sig`).then((found) => repository.layers(found));
  for (const layer of await unlessAbsent(layers)) {
    const signature = layer.annotations?.[SIGNATURE_ANNOTATION];
    if (signature === undefined) continue;
    const signed = await repository.blob(layer);
    const named = parseJsonAs(simpleSigningSchema, signed)?.critical.image["docker-manifest-digest"];
    yield { signature, signed, digests: named ? [named] : [] };
  }
}

function claimsInBundle(bundle: Buffer): Claim[] {
  const envelope = parseJsonAs(bundleSchema, bundle)?.dsseEnvelope;
  if (envelope === undefined) return [];
  const payload = Buffer.from(envelope.payload, "base64");
  const signed = Buffer.concat([
    Buffer.from(`DSSEv1 ${STATEMENT_TYPE.length} ${STATEMENT_TYPE} ${payload.length} `),
    payload,
  ]);
  const digests = parseJsonAs(statementSchema, payload)?.subject.map(({ digest }) => `sha256:${digest.sha256}`) ?? [];
  return envelope.signatures.map(({ sig }) => ({ signature: sig, signed, digests }));
}

/** From cosign 3: Sigstore bundles that refer to the manifest. */
async function* bundledClaims(repository: RegistryRepository, digest: string): AsyncGenerator<Claim> {
  for (const referrer of await unlessAbsent(repository.referrers(digest))) {
    const layers = await unlessAbsent(repository.layers(referrer.digest));
    const bundle = layers.find(({ mediaType }) => mediaType.startsWith(BUNDLE_TYPE));
    if (bundle) yield* claimsInBundle(await repository.blob(bundle));
  }
}

function isSignedBy(key: KeyObject, { signed, signature }: Claim): boolean {
  const ofCurve = CURVE_HASHES[key.asymmetricKeyDetails?.namedCurve ?? ""];
  const hashes = key.asymmetricKeyType === "ed25519" ? [null] : ["sha256", ...(ofCurve ? [ofCurve] : [])];
  return hashes.some((hash) => verify(hash, signed, key, Buffer.from(signature, "base64")));
}

function keysIn(publicKeys: PublicKeys, secret: string): KeyObject[] {
  const named = Object.entries(publicKeys).filter(([name]) => name.endsWith(".pub"));
  if (named.length === 0) throw new InputError(`${describeSecret(secret)} has no key whose name ends in .pub`);
  return named.map(([name, pem]) => {
    try {
      return createPublicKey(pem);
    } catch {
      throw new InputError(`${name} in ${describeSecret(secret)} is not a public key in PEM form`);
    }
  });
}

/**
 * Asks the registry alone, and no transparency log.
 * @throws CorruptDownloadError unless one of the keys signed this manifest. The signature may be pushed a moment later.
 */
export async function verifyManifest(
  repository: RegistryRepository,
  digest: string,
  secret: string,
  publicKeys: PublicKeys,
): Promise<void> {
  const keys = keysIn(publicKeys, secret);
  let found = false;
  for (const claimsOf of [taggedClaims, bundledClaims]) {
    for await (const claim of claimsOf(repository, digest)) {
      if (claim.digests.includes(digest) && keys.some((key) => isSignedBy(key, claim))) return;
      found = true;
    }
  }
  const fault = found ? `is not signed by a key in ${describeSecret(secret)}` : "has no cosign signature";
  throw new CorruptDownloadError(`${repository.url}@${digest} ${fault}`);
}
