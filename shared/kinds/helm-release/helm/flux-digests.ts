// The digests by which helm-controller, from version 1.5, tells that a release is the one that it should be.
// They are made from secret values with no key, so they belong in the cluster alone and never in the table.

import { mapScalars } from "../../../cluster/objects/content.ts";
import { sha256 } from "../../../formats/digest.ts";
import { type GoType, goList, goString, goStruct } from "../../../formats/go-json.ts";
import { type Json, type JsonObject, listAt, objectAt, valueAt } from "../../../formats/json.ts";
import { stringifyGoYaml } from "../../../formats/yaml/go-writer.ts";

const optional = (names: string): string[] => names.split(" ").map((name) => `${name}?`);

/** Helm 3 stores a time that is not set as an empty text or as the year 1, and Helm 4 leaves it out. */
const withTimes =
  (type: GoType): GoType =>
  (value) =>
    type(Object.fromEntries(Object.entries(objectAt(value)).filter(([, one]) => one !== "0001-01-01T00:00:00Z")));

const DEPENDENCY = goStruct(
  ["name", goString],
  "version?",
  ["repository", goString],
  ...optional("condition tags enabled import-values alias"),
);

const CHART = goStruct(
  ...optional("name home sources version description keywords"),
  ["maintainers?", goList(goStruct(...optional("name email url")))],
  ...optional("icon apiVersion condition tags appVersion deprecated annotations kubeVersion"),
  ["dependencies?", goList(DEPENDENCY)],
  "type?",
);

const HOOK = goStruct(
  ...optional("name kind path manifest events"),
  ["last_run", withTimes(goStruct("started_at?", "completed_at?", ["phase", goString]))],
  ...optional("weight delete_policies output_log_policies"),
);

const OBSERVATION = goStruct(
  ["name", goString],
  "version",
  ["info", withTimes(goStruct(...optional("first_deployed last_deployed deleted description status notes")))],
  ["chartMetadata", CHART],
  "config",
  ["manifest", goString],
  ["hooks", goList(HOOK)],
  ["namespace", goString],
  "ociDigest?",
);

const SELECTOR = goStruct(...optional("group version kind namespace name annotationSelector labelSelector"));
const KUSTOMIZE = goStruct(
  ["patches?", goList(goStruct(["patch", goString], ["target*", SELECTOR]))],
  ["images?", goList(goStruct(["name", goString], ...optional("newName newTag digest")))],
);

function digestAs(type: GoType, value: Json): string {
  return `sha256:${sha256(`${type(value)}\n`)}`;
}

/** Of a release as Helm stores it. Its tests and the labels of its Secret do not count. */
export function releaseDigestOf(payload: JsonObject, ociDigest?: string): string {
  const hooks = listAt(payload, "hooks").filter((hook) => !listAt(hook, "events").includes("test"));
  const config = objectAt(payload, "config");
  return digestAs(OBSERVATION, {
    ...payload,
    chartMetadata: objectAt(payload, "chart", "metadata"),
    config: Object.keys(config).length > 0 ? config : null,
    hooks: hooks.length > 0 ? hooks : null,
    ociDigest,
  });
}

/** Of the values that Helm has stored. Its JSON rounds the digits of a large float, which Flux's YAML spells out. */
export function configDigestOf(values: JsonObject): string {
  const restore = (value: Json): Json =>
    typeof value === "bigint" && String(Number(value)) === String(value) ? Number(value) : value;
  return `sha256:${sha256(Object.keys(values).length > 0 ? stringifyGoYaml(mapScalars(values, {}, restore)) : "")}`;
}

/** Of a HelmRelease's spec as it is written, with no defaults. */
export function postRenderDigestsOf(spec: JsonObject): JsonObject {
  const [renderers, metadata] = [valueAt(spec, "postRenderers"), valueAt(spec, "commonMetadata")];
  return {
    observedPostRenderersDigest: renderers
      ? digestAs(goList(goStruct(["kustomize*", KUSTOMIZE])), renderers)
      : undefined,
    observedCommonMetadataDigest: metadata ? digestAs(goStruct("annotations?", "labels?"), metadata) : undefined,
  };
}
