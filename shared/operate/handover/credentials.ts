import { type Manifest, type ObjectRef, objectIdOf, refOf } from "../../api/manifest.ts";
import { stringAt } from "../../formats/json.ts";
import { secretNamesOf } from "../../sources/remote/credentials.ts";
import { asSecretData } from "../../sources/remote/secret-uses.ts";
import type { Secrets } from "../../store/secrets/secrets.ts";

const REFERENCES = ["secretRef", "certSecretRef", "verify.secretRef", "chart.spec.verify.secretRef"];

/** The Secrets that Flux reads from the cluster, and that an entry of the secret store may stand in for. */
function credentialsOf(fluxObjects: readonly Manifest[]): ObjectRef[] {
  const refs = fluxObjects
    .filter(({ kind }) => kind !== "Receiver")
    .flatMap((object) =>
      REFERENCES.flatMap((path) => stringAt(object, "spec", ...path.split("."), "name") ?? []).map(
        (name): ObjectRef => ({ apiVersion: "v1", kind: "Secret", namespace: refOf(object).namespace, name }),
      ),
    );
  return [...new Map(refs.map((ref) => [objectIdOf(ref), ref])).values()];
}

async function storedNameOf(secrets: Secrets, cluster: string, ref: ObjectRef): Promise<string | undefined> {
  for (const name of secretNamesOf(cluster, ref.namespace, ref.name)) {
    if ((await secrets.get(name)) !== undefined) return name;
  }
  return undefined;
}

/** The credentials of these objects as the Secrets that Flux expects. */
export async function exportCredentials(
  secrets: Secrets,
  cluster: string,
  fluxObjects: readonly Manifest[],
): Promise<Manifest[]> {
  const exported: Manifest[] = [];
  for (const ref of credentialsOf(fluxObjects)) {
    const file = await storedNameOf(secrets, cluster, ref);
    const text = file && (await secrets.get(file));
    if (!file || !text) continue;
    const refusal = `the secret ${file} must be a JSON or YAML map; store it again with \`fairlead secret set\``;
    const keyed = asSecretData(text, refusal);
    const data = Object.entries(keyed).map(([key, value]) => [key, Buffer.from(value).toString("base64")]);
    exported.push({
      apiVersion: "v1",
      kind: "Secret",
      metadata: { namespace: ref.namespace, name: ref.name },
      ...(".dockerconfigjson" in keyed && { type: "kubernetes.io/dockerconfigjson" }),
      data: Object.fromEntries(data),
    });
  }
  return exported;
}
