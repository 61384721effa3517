import { unitRefOf } from "../../api/unit-id.ts";
import { ClearText } from "../../diagnostics/masking/clear-text.ts";
import { MASK } from "../../diagnostics/masking/mask.ts";
import { scalarsOf } from "../../formats/json.ts";
import { KINDS } from "../../kinds/registry.ts";
import { clearTextsOf } from "../../render/secret-texts.ts";
import { loadContent } from "../../resolve/sources/load-content.ts";
import type { Snapshots } from "../../sources/mirror/snapshots.ts";
import type { Declaration, UnitStatus } from "../../store/records/cluster.ts";
import { factsOf } from "../../store/records/kind-state.ts";
import type { Artifact } from "../../store/values/mirror.ts";

export interface StoredUnits {
  readonly declarations: ReadonlyMap<string, Declaration>;
  readonly statuses: ReadonlyMap<string, UnitStatus>;
}

/** What may be shown of the texts that a cluster has about one unit's objects. */
export interface Secrecy {
  /** The unit's objects may hold secret text, so the cluster's messages, which may quote them, are left out. */
  readonly hidesMessages: boolean;
  /** The name of an image or of a container, with `***` for each part that may be secret. */
  name(text: string): string;
}

/** Only a pass can open a unit's secret texts, so this goes by whether it could have any. */
function mayHoldSecrets({ declarations, statuses }: StoredUnits, id: string): boolean {
  const [declaration, status] = [declarations.get(id), statuses.get(id)];
  const unit = KINDS.unitOf(declaration?.manifest);
  if (unit === undefined || declaration?.sealed || status?.sealed || status?.readSecrets) return true;
  const kind = KINDS.of(unit);
  if (kind.readsSecrets?.(unit) || factsOf(kind, status).readsSecrets) return true;
  const inputs = new Set(kind.reads?.(unit).map((ref) => ref.kind));
  // Another unit may have written secret text into a ConfigMap that this one reads.
  return inputs.has("Secret") || (inputs.has("ConfigMap") && statuses.values().some((one) => one.readSecrets));
}

/** The unit's spec and the files that it last deployed. If those cannot be loaded, more is hidden. */
async function clearTextOf(snapshots: () => Promise<Snapshots>, { declarations, statuses }: StoredUnits, id: string) {
  const status = statuses.get(id);
  const content = factsOf(KINDS.get(unitRefOf(id).kind), status).chart?.artifact ?? status?.artifact;
  const load = async ({ mirror, pin }: Artifact) =>
    (await (await snapshots()).load(mirror, pin)) ?? { for: "fetch" as const, message: "" };
  const files = content && (await loadContent({ load }, content).catch(() => undefined));
  const spec = scalarsOf(declarations.get(id)?.manifest);
  return new ClearText([...spec, ...(files === undefined || "for" in files ? [] : clearTextsOf(files))]);
}

export async function secrecyOf(
  snapshots: () => Promise<Snapshots>,
  stored: StoredUnits,
  id: string,
): Promise<Secrecy> {
  if (!mayHoldSecrets(stored, id)) return { hidesMessages: false, name: (text) => text };
  const clear = await clearTextOf(snapshots, stored, id);
  // A chart puts an image's name together from a registry, a repository and a tag.
  return { hidesMessages: true, name: (text) => text.replace(/[^/:@]+/g, (part) => (clear.holds(part) ? part : MASK)) };
}
