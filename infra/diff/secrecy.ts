import { isObject, type Json, type JsonObject, objectAt } from "../../shared/model/json.ts";
import { mask } from "../../shared/model/mask.ts";

const HIDDEN = "(hidden)";
const BASE64 = /[A-Za-z\d+/]{8,}={0,2}/g;
/** A shorter text turns up by chance in what any word decodes to. */
const DISTINCTIVE_LENGTH = 6;

/** Also masks a secret inside a URL, and inside a longer text in base64, as in a header for basic authentication. */
export function maskerOf(secrets: Iterable<string>): (text: string) => string {
  const texts = [...new Set(secrets)];
  const forms = texts.flatMap((secret) => {
    const escaped = new URLSearchParams({ "": secret }).toString().slice(1);
    return [secret, escaped, escaped.replaceAll("+", "%20")];
  });
  const holdsSecret = (word: string): boolean => {
    const decoded = Buffer.from(word, "base64").toString();
    return texts.some((secret) => secret.length >= DISTINCTIVE_LENGTH && decoded.includes(secret));
  };
  return (text) =>
    mask(
      text.replace(BASE64, (word) => (holdsSecret(word) ? "***" : word)),
      forms,
    );
}

/** Every key, number and line of text in the value. */
export function textsOf(value: Json | undefined): string[] {
  if (Array.isArray(value)) return value.flatMap(textsOf);
  if (isObject(value)) return Object.entries(value).flatMap(([key, field]) => [key, ...textsOf(field)]);
  return value === undefined ? [] : String(value).split("\n");
}

/**
 * A deployed object without the texts that nothing accounts for. One of those may be a secret that has since been
 * rotated, or that is no longer read, and which therefore cannot be recognised.
 */
export function withoutUnknown(object: JsonObject, isKnown: (text: string) => boolean): JsonObject {
  const shown = (text: string): string => (text.trim() === "" || isKnown(text) ? text : HIDDEN);
  const hide = (value: Json): Json => {
    if (Array.isArray(value)) return value.map(hide);
    if (typeof value === "string") return value.split("\n").map(shown).join("\n");
    if (value === null || typeof value === "boolean") return value;
    if (!isObject(value)) return isKnown(String(value)) ? value : HIDDEN;
    const entries = Object.entries(value).flatMap(([key, field]) => {
      if (field === undefined) return [];
      return [isKnown(key) ? [key, hide(field)] : [HIDDEN, HIDDEN]];
    });
    return Object.fromEntries(entries);
  };
  return objectAt(hide(object));
}
