const INFRASTRUCTURE = "infrastructure.cluster.x-k8s.io/v1beta2";
const BOOTSTRAP = "bootstrap.cluster.x-k8s.io/v1beta2";

export const CONTENT_NAMED = { annotations: { "fairlead.dev/content-name": "true" } };

export const dockerRef = (name) => ({ apiVersion: INFRASTRUCTURE, kind: "DockerMachineTemplate", name });
export const kubeadmRef = (name) => ({ apiVersion: BOOTSTRAP, kind: "KubeadmConfigTemplate", name });

const template = ({ name, ...type }, metadata, spec) => ({
  ...type,
  metadata: { name, namespace: "default", ...metadata },
  spec: { template: { spec } },
});

export const dockerTemplate = (name, customImage = name, metadata = {}) =>
  template(dockerRef(name), metadata, { customImage });

export const kubeadmTemplate = (name, metadata = {}) =>
  template(kubeadmRef(name), metadata, { preKubeadmCommands: [`echo ${name}`] });

export const machineGroup = (name, spec = {}) => ({
  apiVersion: "fairlead.dev/v1",
  kind: "MachineGroup",
  metadata: { name, namespace: "default" },
  spec: {
    clusterName: "workload",
    replicas: 3,
    version: "v1.34.3",
    infrastructureRef: dockerRef("one"),
    bootstrap: { configRef: kubeadmRef("join") },
    ...spec,
  },
});

export const k0sControlPlane = (name, infrastructureRef) => ({
  apiVersion: "controlplane.cluster.x-k8s.io/v1beta2",
  kind: "K0sControlPlane",
  metadata: { name, namespace: "default" },
  spec: { replicas: 3, version: "v1.34.3", k0sConfigSpec: {}, machineTemplate: { infrastructureRef } },
});
