import { z } from "zod";
import { groupOf, type Manifest } from "../../api/manifest.ts";
import { isObject, type Json, type JsonObject, setField, valueAt } from "../../formats/json.ts";

/** One field of an object of a built-in kind. The keys of a map, such as a label's, are not fields. */
export interface Field {
  /** The name of the API type that has it, such as `PodSpec`. */
  readonly owner: string;
  readonly name: string;
  /** As the Kubernetes client spells it: `string`, `Array<V1Volume>`. Undefined if the owner has no such field. */
  readonly type: string | undefined;
  readonly value: Json;
  /** Such as `spec.containers[0].image`. */
  readonly path: string;
}

/** The groups that end in `.k8s.io`. Others of that form, such as Gateway API's, are served by CRDs. */
const QUALIFIED_GROUPS = new Set(
  [
    ["admissionregistration", "apiextensions", "apiregistration", "certificates", "coordination", "discovery"],
    ["flowcontrol.apiserver", "networking", "node", "rbac.authorization", "resource", "scheduling", "storage"],
  ].flatMap((names) => names.map((name) => `${name}.k8s.io`)),
);

const modelSchema = z.object({ attributeTypeMap: z.array(z.object({ baseName: z.string(), type: z.string() })) });
const VERSION_PREFIX = /^[A-Za-z]*?V\d+((alpha|beta)\d+)?/;

export type Types = ReadonlyMap<string, ReadonlyMap<string, string>>;

let loading: Promise<Types> | undefined;

/** The types of their fields, by type. The client's models are large, so a pass that writes nothing does not load them. */
export function loadTypes(): Promise<Types> {
  loading ??= import("@kubernetes/client-node/dist/gen/models/all.js").then((models) => {
    const types = new Map<string, Map<string, string>>();
    for (const [name, model] of Object.entries(models)) {
      const fields = modelSchema.safeParse({ ...model }).data?.attributeTypeMap;
      if (fields) types.set(name, new Map(fields.map(({ baseName, type }) => [baseName, type])));
    }
    // A CRD's schema is its author's data, in which `default: ""` and `minimum: 0` mean what they say.
    types.delete("V1JSONSchemaProps");
    return types;
  });
  return loading;
}

function capitalised(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1);
}

function mayBeBuiltIn(apiVersion: string): boolean {
  const group = groupOf(apiVersion);
  return !group.includes(".") || QUALIFIED_GROUPS.has(group);
}

/** The name that the manifest's type has, or would have, among the types. Undefined for a custom resource. */
export function typeNameOf(types: Types, { apiVersion, kind }: Manifest): string | undefined {
  if (!mayBeBuiltIn(apiVersion)) return undefined;
  const plain = capitalised(apiVersion.split("/").at(-1) ?? "") + kind;
  const qualified = capitalised(groupOf(apiVersion).split(".")[0] || "core") + plain;
  return types.has(qualified) ? qualified : plain;
}

/**
 * A copy of the manifest without the fields that `isDropped` chooses, at any depth. A custom resource, and a kind that
 * the Kubernetes client does not know, is left as it is.
 */
export async function withoutFields(manifest: Manifest, isDropped: (field: Field) => boolean): Promise<Manifest> {
  const { apiVersion, kind } = manifest;
  if (!mayBeBuiltIn(apiVersion)) return manifest;
  const types = await loadTypes();

  function filter(value: Json, type: string, path: string): Json {
    const item = /^Array<(.*)>$/.exec(type)?.[1];
    if (item && Array.isArray(value)) return value.map((one, index) => filter(one, item, `${path}[${index}]`));
    return isObject(value) ? filterObject(value, type, `${path}.`) : value;
  }

  function filterObject(object: JsonObject, owner: string, prefix: string): JsonObject {
    const fields = types.get(owner);
    if (fields === undefined) return object;
    const kept: JsonObject = {};
    for (const [name, value] of Object.entries(object)) {
      const [type, path] = [fields.get(name), prefix + name];
      if (value === undefined || isDropped({ owner: owner.replace(VERSION_PREFIX, ""), name, type, value, path }))
        continue;
      setField(kept, name, filter(value, type ?? "", path));
    }
    return kept;
  }

  const { metadata, ...rest } = filterObject(manifest, typeNameOf(types, manifest) ?? "", "");
  return { ...rest, apiVersion, kind, metadata: { ...(isObject(metadata) && metadata), name: manifest.metadata.name } };
}

function fieldsIn(table: Readonly<Record<string, string>>): Set<string> {
  return new Set(Object.entries(table).flatMap(([owner, names]) => names.split(" ").map((name) => `${owner}.${name}`)));
}

/** The texts of which Kubernetes tells an empty one from none: `storageClassName: ""` asks for no class at all. */
const EMPTY_IS_A_VALUE = fieldsIn({
  AppArmorProfile: "localhostProfile",
  AzureDiskVolumeSource: "cachingMode fsType kind",
  AzureFilePersistentVolumeSource: "secretNamespace",
  CSIDriverSpec: "fsGroupPolicy",
  CSIVolumeSource: "fsType",
  ClusterTrustBundleProjection: "name signerName",
  Container: "restartPolicy",
  CronJobSpec: "timeZone",
  DeviceAttribute: "string version",
  Endpoint: "hostname nodeName zone",
  EndpointPort: "appProtocol",
  GRPCAction: "service",
  HPAScalingRules: "selectPolicy",
  HTTPIngressPath: "pathType",
  HostPathVolumeSource: "type",
  IngressClassParametersReference: "apiGroup namespace scope",
  IngressSpec: "ingressClassName",
  JobSpec: "completionMode managedBy podReplacementPolicy",
  LeaseSpec: "holderIdentity",
  LocalVolumeSource: "fsType",
  MatchResources: "matchPolicy",
  MutatingWebhook: "failurePolicy matchPolicy reinvocationPolicy",
  NamedRuleWithOperations: "scope",
  NetworkPolicyPort: "protocol",
  PersistentVolumeClaimSpec: "storageClassName volumeAttributesClassName volumeMode",
  PersistentVolumeSpec: "volumeAttributesClassName volumeMode",
  PodDNSConfigOption: "value",
  PodDisruptionBudgetSpec: "unhealthyPodEvictionPolicy",
  PodSecurityContext: "fsGroupChangePolicy seLinuxChangePolicy supplementalGroupsPolicy",
  PodSpec: "hostnameOverride preemptionPolicy runtimeClassName",
  PriorityClass: "preemptionPolicy",
  RuleWithOperations: "scope",
  SeccompProfile: "localhostProfile",
  SecurityContext: "procMount",
  ServicePort: "appProtocol",
  ServiceReference: "path",
  ServiceSpec: "internalTrafficPolicy ipFamilyPolicy loadBalancerClass trafficDistribution",
  StorageClass: "reclaimPolicy volumeBindingMode",
  TopologySpreadConstraint: "nodeAffinityPolicy nodeTaintsPolicy",
  TypedLocalObjectReference: "apiGroup",
  TypedObjectReference: "apiGroup namespace",
  ValidatingAdmissionPolicySpec: "failurePolicy",
  ValidatingWebhook: "failurePolicy matchPolicy",
  VolumeMount: "mountPropagation recursiveReadOnly",
});

/** The numbers and switches of which it does not tell 0 or false from none. For most it does, as for `replicas`. */
const ZERO_IS_UNSET = fieldsIn({
  Container: "stdin stdinOnce tty",
  ContainerPort: "hostPort",
  DaemonSetSpec: "minReadySeconds",
  DeploymentSpec: "minReadySeconds paused",
  NodeSpec: "unschedulable",
  PersistentVolumeClaimVolumeSource: "readOnly",
  PodSpec: "hostIPC hostNetwork hostPID",
  PriorityClass: "globalDefault",
  Probe: "failureThreshold initialDelaySeconds periodSeconds successThreshold timeoutSeconds",
  ReplicaSetSpec: "minReadySeconds",
  ServiceBackendPort: "number",
  ServicePort: "nodePort",
  ServiceSpec: "healthCheckNodePort publishNotReadyAddresses",
  StatefulSetSpec: "minReadySeconds",
  VolumeMount: "readOnly",
});

/**
 * Generators write a placeholder, such as `Cg==`, where a controller is to put the certificate. A certificate that was
 * left unencoded is none: it is sent, and the cluster says what is wrong with it.
 */
function isPlaceholder({ name, value }: Field): boolean {
  if (name !== "caBundle" || typeof value !== "string") return false;
  return ![value, Buffer.from(value, "base64")].some((text) => text.includes("-----BEGIN "));
}

function isUnset(field: Field, manifest: Manifest): boolean {
  const { owner, name, type, value } = field;
  if (type === undefined) return false;
  if (value === null || isPlaceholder(field)) return true;
  if (value === "") return type === "string" && !EMPTY_IS_A_VALUE.has(`${owner}.${name}`);
  if (value === 0 || value === false) return ZERO_IS_UNSET.has(`${owner}.${name}`);
  if (isObject(value)) return type.startsWith("{") && Object.keys(value).length === 0;
  // Only aggregation may fill in a role's rules. Without it, `rules: []` has to take away what anyone adds.
  if (owner.endsWith("Role") && name === "rules" && !valueAt(manifest, "aggregationRule")) return false;
  return Array.isArray(value) && value.length === 0 && type.startsWith("Array");
}

/**
 * The manifest without the fields that Kubernetes reads as not set, such as `caBundle: ""`. To apply one would claim
 * it, and so erase what a controller has filled in.
 */
export function withoutUnsetFields(manifest: Manifest): Promise<Manifest> {
  return withoutFields(manifest, (field) => isUnset(field, manifest));
}
