import type { ClusterApi } from "../cluster/api.ts";
import type { HelmSite, Rendering } from "../helm/run-helm.ts";
import type { AddressBook } from "../model/eks-cluster.ts";
import type { Connection } from "../model/fleet-object.ts";
import type { Builds } from "../render/builds.ts";
import type { SourcePorts } from "../sources/ports.ts";

export interface ApplyPorts extends SourcePorts {
  readonly runHelm: (
    site: Omit<HelmSite, "binDirectory">,
    args: readonly string[],
    rendering?: Rendering,
  ) => Promise<void>;
  readonly builds: Builds;
  readonly connect: (connection: Connection, signal: AbortSignal, addresses: AddressBook) => Promise<ClusterApi>;
  /** For a kubeconfig that a cluster holds. */
  readonly connectTo: (untrusted: string, signal: AbortSignal) => Promise<ClusterApi>;
}
