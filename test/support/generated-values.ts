import { createHash } from "node:crypto";
import { keepGenerated } from "../../shared/helm/generated/keep-generated.ts";
import { configMap, deployment } from "./manifests.ts";

export const DIGITS = "0123456789";
export const LOWER = "abcdefghijklmnopqrstuvwxyz";
export const ALPHANUMERIC = DIGITS + LOWER + LOWER.toUpperCase();
export const ASCII = String.fromCharCode(...Array.from({ length: 95 }, (_, index) => 32 + index));

export const base64 = (text) => Buffer.from(text).toString("base64");

export const secret = (name, data) => ({
  ...configMap(name, Object.fromEntries(Object.entries(data).map(([key, text]) => [key, base64(text)]))),
  kind: "Secret",
});

export function workload(name, { annotations = {}, secrets = [], configMaps = [], ...container }) {
  const volumes = [
    ...secrets.map((secretName) => ({ name: secretName, secret: { secretName } })),
    ...configMaps.map((map) => ({ name: map, configMap: { name: map } })),
  ];
  const spec = { containers: [{ name: "web", image: "web:1", ...container }], volumes };
  return deployment(name, "web:1", { template: { metadata: { annotations }, spec } });
}

/** The random functions of one render: the same seed and name give the same value. */
export const drawFrom =
  (seed) =>
  (name, length = 16, alphabet = ALPHANUMERIC) => {
    const bytes = createHash("shake256", { outputLength: length * 2 })
      .update(`${seed}/${name}`)
      .digest();
    return Array.from({ length }, (_, index) => alphabet[bytes.readUInt16BE(index * 2) % alphabet.length]).join("");
  };

/** Upgrades `previous` to `chart`, a function of a render's draws. `draws` gives those of render 0, 1, 2 and so on. */
export async function upgrade(previous, chart, { draws = drawFrom, userStrings = [] } = {}) {
  const rendered = chart(draws(0));
  let renders = 0;
  const again = async () => chart(draws(++renders));
  const before = structuredClone({ rendered, previous });
  const kept = await keepGenerated({ rendered, previous, again, userStrings: new Set(userStrings), now: Date.now() });
  return { ...kept, rendered, renders, inputs: { before, after: { rendered, previous } } };
}
