import { z } from "zod";
import { digestOf } from "../../formats/digest.ts";
import { type Json, jsonSchema, parseJsonAs } from "../../formats/json.ts";
import { CREDENTIAL_KEYS, parseSecret } from "./credentials.ts";
import { bareKeyIn } from "./signers.ts";

/** What a secret is wanted for. A Secret may hold more, such as the private half of a signing key. */
export interface SecretUse {
  /** No two uses have the same. */
  readonly name: string;
  needs(key: string, value: string): boolean;
}

/** A source's `secretRef` and `certSecretRef`. */
export const LOGIN: SecretUse = { name: "login", needs: (key) => CREDENTIAL_KEYS.includes(key) };

/** A source's `verify.secretRef`. */
export const PUBLIC_KEYS: SecretUse = { name: "keys", needs: (_, value) => /BEGIN [A-Z ]*PUBLIC KEY/.test(value) };

/** The entries that the use needs, in the order of their keys. */
export function entriesFor(use: SecretUse, data: Readonly<Record<string, string>>): Record<string, string> {
  const needed = Object.entries(data).filter(([key, value]) => use.needs(key, value));
  return Object.fromEntries(needed.sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** The text of an entry of the store, as the data of the Secret that Flux expects. @throws InputError */
export function asSecretData(text: string, refusal: string): Record<string, string> {
  const entries = bareKeyIn(text) ?? parseSecret(z.record(z.string(), z.json()), text, refusal);
  const keyed = "auths" in entries ? { ".dockerconfigjson": entries } : entries;
  return Object.fromEntries(
    Object.entries(keyed).map(([key, value]) => [key, typeof value === "string" ? value : JSON.stringify(value)]),
  );
}

function meaningOf(use: SecretUse, data: Readonly<Record<string, string>>): string {
  const parsed = (text: string): Json =>
    (text.trimStart().startsWith("{") && parseJsonAs(jsonSchema, text)) || text.trim();
  const entries = Object.entries(entriesFor(use, data));
  // A public key counts under any name.
  if (use === PUBLIC_KEYS) return digestOf(entries.map(([, key]) => key.trim()).sort());
  return digestOf(entries.map(([key, value]) => [key, parsed(value)]));
}

/** Whether an entry of the store says what a Secret does, however each is laid out. One that cannot be read does not. */
export function isSameSecret(use: SecretUse, stored: string, data: Readonly<Record<string, string>>): boolean {
  try {
    return meaningOf(use, asSecretData(stored, "")) === meaningOf(use, data);
  } catch {
    return false;
  }
}
