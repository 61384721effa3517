/** The conda-forge packages of each set, by exact version. Changing a set installs it anew, beside the old one. */
export const TOOL_SETS = {
  /** What Fairlead itself runs. */
  engine: { "kubernetes-helm": "4.2.0", kustomize: "5.8.1" },
  /** The local clusters of the demo and the tests. */
  sandbox: { "kubernetes-server": "1.34.3", "kubernetes-client": "1.34.3", etcd: "3.4.16" },
  /** What the tests compare Fairlead with, or connect it to. */
  test: { flux: "2.8.8", gitea: "1.25.5", cosign: "3.0.4" },
  /** What writes the tests' encrypted files. */
  sops: { "go-sops": "3.13.1" },
  /** What stands in for the services of AWS that a local runtime lacks. */
  moto: { moto: "5.1.22" },
  /** What checks the packaged template. */
  lint: { "cfn-lint": "1.47.1" },
} as const;

export type ToolSet = keyof typeof TOOL_SETS;
