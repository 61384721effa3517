import type { ObjectRef } from "../../api/manifest.ts";
import { type JsonObject, listAt, numberAt, objectAt, stringAt } from "../../formats/json.ts";
import { unless } from "../connection/api.ts";
import type { ClusterObjects } from "./objects.ts";

export interface FluxController extends ObjectRef {
  /** It applies objects or runs Helm, so it would undo what we write. */
  readonly writes: boolean;
  readonly replicas: number;
  readonly podSelector: string;
  readonly images: readonly string[];
}

const DEPLOYMENTS = { apiVersion: "apps/v1", plural: "deployments", namespaced: true };
const FLUX = "app.kubernetes.io/part-of=flux";
const OPERATOR = "app.kubernetes.io/name=flux-operator";

function imagesOf(deployment: JsonObject): string[] {
  return listAt(deployment, "spec", "template", "spec", "containers").flatMap((one) => stringAt(one, "image") ?? []);
}

/** Shards have names of their own, and mirrors have other registries. */
function isOneOf(deployment: JsonObject, names: string): boolean {
  const pattern = new RegExp(`(^|/)(${names})($|[-:@])`);
  return [stringAt(deployment, "metadata", "name"), ...imagesOf(deployment)].some((text) => pattern.test(text ?? ""));
}

function controllerOf(deployment: JsonObject): FluxController {
  const labels = Object.entries(objectAt(deployment, "spec", "selector", "matchLabels"));
  return {
    apiVersion: DEPLOYMENTS.apiVersion,
    kind: "Deployment",
    namespace: stringAt(deployment, "metadata", "namespace") ?? "",
    name: stringAt(deployment, "metadata", "name") ?? "",
    writes: isOneOf(deployment, "kustomize-controller|helm-controller"),
    replicas: numberAt(deployment, "spec", "replicas") ?? 1,
    podSelector: labels.map((label) => label.join("=")).join(","),
    images: imagesOf(deployment),
  };
}

/** Flux's controllers that write to the cluster, running or not. None if we may not look. It costs one request. */
export async function fluxWritersOf(objects: ClusterObjects): Promise<FluxController[]> {
  const deployments = await unless([403], objects.list(DEPLOYMENTS, { labelSelector: FLUX }));
  return (deployments ?? []).map(controllerOf).filter(({ writes }) => writes);
}

/** It may run without the others, for a controller that is not Flux's. */
export async function isSourceControllerRunning(objects: ClusterObjects): Promise<boolean> {
  const deployments = await unless([403], objects.list(DEPLOYMENTS, { labelSelector: FLUX }));
  return (deployments ?? []).some((one) => isOneOf(one, "source-controller") && controllerOf(one).replicas > 0);
}

/**
 * What a takeover stops, flux-operator first, since it would start the rest again. Image automation writes only to Git.
 * @throws if we may not look, which must not pass for a Flux that has stopped.
 */
export async function fluxControllersOf(objects: ClusterObjects): Promise<FluxController[]> {
  const names = "(kustomize|helm|source|notification)-controller|source-watcher";
  const list = (labelSelector: string): Promise<JsonObject[]> => objects.list(DEPLOYMENTS, { labelSelector });
  const controllers = (await list(FLUX)).filter((deployment) => isOneOf(deployment, names));
  return [...(await list(OPERATOR)), ...controllers].map(controllerOf);
}
