import { dataOf, type Manifest, objectIdOf } from "../../api/manifest.ts";
import { ClearText } from "../../diagnostics/masking/clear-text.ts";
import { type Inputs, redact } from "../../diagnostics/masking/redact.ts";
import { digestOf } from "../../formats/digest.ts";
import { isObject, type Json } from "../../formats/json.ts";
import type { Snapshot } from "../../formats/snapshot.ts";
import { parseYaml } from "../../formats/yaml/read.ts";
import { stringifyYaml } from "../../formats/yaml/write.ts";
import { clearTextsOf, readingsOf } from "../../render/secret-texts.ts";
import { isPlaceholder } from "../../render/sops/objects.ts";
import { RenderedData } from "../../resolve/rendered-data.ts";
import type { RenderTools, Templating } from "../../resolve/renderer.ts";
import type { Assigned } from "../../resolve/sources/assigned.ts";
import type { SourceFiles } from "../../sources/composite/compose.ts";
import { isShown, type RenderedUnit, renderTree, type TreeOptions } from "../render/render-tree.ts";
import { reviewedTreeOf } from "./reviewed-tree.ts";
import type { Secrecy } from "./secrecy.ts";
import { isAmong, type Remark, referencesIn, type TreeUnit, treeOf, type UnitTree } from "./unit-tree.ts";

export interface RenderedTree extends Pick<Secrecy, "secrets"> {
  readonly tree: UnitTree;
  /** The files and variables that it was made from. */
  clearTexts(): (string | Buffer)[];
}

/** What a cluster adds to a render. */
export interface ClusterInputs {
  /** Its ConfigMaps and Secrets, which are read where no unit renders them in clear. */
  readonly present?: readonly Manifest[];
  /** Those of the ConfigMaps into which a unit may have written a secret, with fake values. */
  readonly faked?: readonly Manifest[];
  readonly capabilities?: Omit<Templating, "binDirectory">;
}

type IsClear = (text: string) => boolean;

const LETTERS = "abcdefghijklmnopqrstuvwxyz";
const BOOLEAN = /^\s*(?:true|false)\s*$/i;
const NUMBER = /^\s*-?\d+(?:\.\d+)?\s*$/;
const SCHEME = /^(?:https?|ssh|oci):\/\//;

function otherDigits(text: string): string {
  return text.replace(/\d/g, (digit) => String((Number(digit) % 9) + 1));
}

/** Letters and digits alone, so that no character of a secret is in both renders, in either case, and nor is its length. */
function otherText(text: string): string {
  if (NUMBER.test(text)) return otherDigits(text);
  if (text.trim() === "" || BOOLEAN.test(text)) return text;
  const scheme = SCHEME.exec(text)?.[0] ?? "";
  const next = (character: string): string => LETTERS[(LETTERS.indexOf(character.toLowerCase()) + 1) % 26] ?? "";
  return `${scheme}${otherDigits(text.slice(scheme.length)).replace(/\D/gu, next)}q`;
}

function otherValues(value: Json | undefined, isClear: IsClear): Json {
  if (Array.isArray(value)) return value.map((item) => otherValues(item, isClear));
  if (isObject(value)) return Object.fromEntries(Object.entries(value).map(([k, v]) => [k, otherValues(v, isClear)]));
  if (value === undefined || value === null || typeof value === "boolean" || isClear(String(value)))
    return value ?? null;
  if (typeof value === "string") return otherText(value);
  return typeof value === "bigint" ? value - 1n : Number(otherDigits(value.toFixed(Number.isInteger(value) ? 0 : 3)));
}

function valuesIn(text: string): Json[] | undefined {
  try {
    const documents = parseYaml(text, { file: "", dialect: "values" }).map(({ value }) => value);
    return documents.every(isObject) ? documents : undefined;
  } catch {
    return undefined;
  }
}

/** Another text of the same type, to render in place of a secret. A values file keeps its keys and its clear values. */
export function fakeFor(text: string, isValuesFile: boolean, isClear: IsClear = () => false): string {
  if (isClear(text)) return text;
  const documents = isValuesFile ? valuesIn(text) : undefined;
  if (documents === undefined) return otherText(text);
  const written = (all: Json[]): string => all.map((one) => stringifyYaml(one)).join("---\n");
  const fake = written(documents.map((values) => otherValues(values, isClear)));
  return fake === written(documents) ? text : fake;
}

/** The ConfigMap with fakes for the values that Git does not account for. */
export function withFakeValues(configMap: Manifest, inGit: ClearText): Manifest {
  const isClear = (value: string): boolean => inGit.holds(value);
  const data = Object.entries(dataOf(configMap)).map(([key, text]) => [key, fakeFor(text, true, isClear)]);
  return { ...configMap, binaryData: undefined, data: Object.fromEntries(data) };
}

/** The texts that may have spread from the Secrets among these objects. */
function secretTextsOf(objects: readonly Manifest[]): string[] {
  const texts = objects.flatMap((object) => (object.kind === "Secret" ? Object.values(dataOf(object)) : []));
  return texts.filter((text) => !isPlaceholder(text)).flatMap(readingsOf);
}

/** Those of the rendered Secrets that units read. */
export function secretTextsIn(tree: UnitTree): string[] {
  const keys = referencesIn(tree).map((ref) => objectIdOf({ ...ref, apiVersion: "v1" }));
  return secretTextsOf([...tree.values()].flatMap(({ objects }) => keys.flatMap((key) => objects.get(key) ?? [])));
}

/** The unit with what tells its secrets from the rest. `other` is the same unit, rendered with fake secrets. */
function comparedWithFake(unit: TreeUnit, other: TreeUnit | undefined): TreeUnit {
  const same = other && [other.error, ...other.warnings, ...other.refusals];
  const judge = (remark: Remark): Remark => ({ ...remark, mayQuoteSecrets: !isAmong(same, remark) });
  const objects = other?.error ? undefined : other?.objects;
  const isSame = objects !== undefined && digestOf([...objects]) === digestOf([...unit.objects]);
  return {
    ...unit,
    error: unit.error && judge(unit.error),
    warnings: unit.warnings.map(judge),
    refusals: unit.refusals.map(judge),
    fake: isSame ? undefined : { objects },
  };
}

/**
 * Renders a cluster and, if it reads secrets, renders it again with fake ones. Whatever differs between the two is made
 * from a secret. Every snapshot goes by the working tree's revision, so that no chart's version differs by that.
 */
export async function renderForDiff(
  given: RenderTools,
  snapshot: Snapshot,
  assigned: Assigned,
  { present: live = [], faked = [], capabilities }: ClusterInputs = {},
): Promise<RenderedTree> {
  const present = [...(assigned.given ?? []), ...live];
  const templating = given.templating && { ...given.templating, ...capabilities };
  const tools = { ...given, checkout: { ...given.checkout, snapshot }, templating, digestsCiphertext: true };
  const render = async (own: Partial<TreeOptions>): Promise<RenderedUnit[]> =>
    (await renderTree({ ...tools, ...own }, assigned)).filter(isShown);
  const read = new Set<string>();
  const snapshots = new Set([snapshot]);
  /** By the digest of what was asked for, and by what errors call it. */
  const fetched = new Map<string, Promise<SourceFiles>>();
  const units = await render({
    data: new RenderedData(present),
    onSecret: (text) => {
      read.add(text);
      tools.onSecret?.(text);
    },
    onUnpacked: (files) => snapshots.add(files),
    fetch: async (subject, selection) => {
      const files = tools.fetch(subject, selection);
      fetched.set(digestOf(selection), files).set(subject, fetched.get(subject) ?? files);
      snapshots.add((await files).snapshot);
      return files;
    },
  });
  const tree = await reviewedTreeOf(units, [...snapshots]);
  const secrets = [...new Set([...secretTextsOf(present), ...read, ...secretTextsIn(tree)])];
  const clearTexts = () => [...Object.entries(assigned.vars).flat(), ...[...snapshots].flatMap(clearTextsOf)];
  if (read.size + faked.length === 0) return { tree, secrets, clearTexts };

  const faking = await render({
    data: new RenderedData([...present, ...faked], fakeFor),
    onSecret: () => undefined,
    // Each source gets the files that it had before. An address that is made from a fake secret is never asked.
    fetch: async (subject, selection) => {
      const files = await (fetched.get(digestOf(selection)) ?? fetched.get(subject)?.catch(() => undefined));
      if (files === undefined) throw new Error(`${subject} has a secret in its address`);
      return files;
    },
  });
  const others = treeOf(faking);
  const compared = new Map([...tree].map(([id, unit]) => [id, comparedWithFake(unit, others.get(id))]));
  return { tree: compared, secrets, clearTexts };
}

/** What has to be hidden where these renders of one cluster are compared. */
export function secrecyOf(renders: readonly RenderedTree[]): Secrecy {
  const secrets = renders.flatMap((one) => one.secrets);
  const units = renders.flatMap(({ tree }) => [...tree.values()]);
  let inputs: Inputs | undefined;
  const redacted = (text: string): string => {
    inputs ??= {
      clear: new ClearText(renders.flatMap((one) => one.clearTexts())),
      // A server may also quote a Secret that no unit reads.
      secrets: [...secrets, ...units.flatMap(({ objects }) => secretTextsOf([...objects.values()]))],
    };
    return redact(text, inputs);
  };
  return { secrets, redact: redacted };
}
