import type { ClusterAccess } from "../../shared/wiring/with-cluster.ts";
import type { BackendOptions } from "./backend.ts";

export { type Site, withCluster } from "../../shared/wiring/with-cluster.ts";

/** The options of a command that reaches a cluster from this machine. */
export type AccessOptions = BackendOptions & ClusterAccess;
