import { z } from "zod";
import { InputError } from "../../diagnostics/errors.ts";
import { digestOf } from "../../formats/digest.ts";
import { MIRROR_KEY, seal, unseal } from "./sealing.ts";
import type { Secrets } from "./secrets.ts";

/** Copies of clusters' Secrets, sealed for `fetch` and `notify`, which cannot reach a cluster. By the names of `carry`. */
export const carriedSchema = z.record(z.string(), z.string());
export type Carried = z.output<typeof carriedSchema>;

/** What a `secretRef` says, with the namespace of the object that has it. */
export interface SecretRef {
  readonly namespace: string;
  readonly name: string;
}

const CARRIED_NAME = /^cluster\/([^/]+)\/([^/]+)\/[^/]+$/;

/** The Secret that a name of `carry` stands for. Undefined for a name in the secret store. */
export function carriedRefOf(secret: string | undefined): SecretRef | undefined {
  const [, namespace, name] = CARRIED_NAME.exec(secret ?? "") ?? [];
  return namespace === undefined || name === undefined ? undefined : { namespace, name };
}

export function describeSecret(secret: string): string {
  const ref = carriedRefOf(secret);
  return ref ? `the cluster's Secret ${ref.namespace}/${ref.name}` : `the secret ${secret}`;
}

function contextOf({ namespace, name }: SecretRef): string {
  return `Secret ${namespace}/${name}`;
}

/**
 * Seals the content of a cluster's Secret, and names it. Clusters arrive at the same name exactly if their Secrets have the
 * same content. The name ends in a keyed digest, so nobody can test a guess against it without the key.
 */
export async function carry(store: Secrets, ref: SecretRef, text: string): Promise<{ name: string; sealed: string }> {
  const sealed = await seal(store, contextOf(ref), text, MIRROR_KEY);
  return { name: `cluster/${ref.namespace}/${ref.name}/${digestOf(sealed)}`, sealed };
}

/** The secret store, which also answers for the names of these copies. */
export function withCarried(store: Secrets, carried: Carried = {}): Secrets {
  return {
    async get(name) {
      const ref = carriedRefOf(name);
      if (ref === undefined) return store.get(name);
      const text = await unseal(store, contextOf(ref), carried[name] ?? "", MIRROR_KEY);
      if (text === undefined) throw new InputError(`${describeSecret(name)} was sealed under another key`);
      return text;
    },
  };
}
