import { UnreachableError } from "../../shared/diagnostics/errors.ts";
import type { LiveAccess } from "../../shared/operate/live/live-unit.ts";
import type { Ports } from "../../shared/scheduling/ports.ts";
import { Snapshots } from "../../shared/sources/mirror/snapshots.ts";
import { s3Bucket } from "../../shared/store/bucket/bucket.ts";
import { Cache } from "../../shared/system/cache.ts";
import { withCluster } from "../../shared/wiring/with-cluster.ts";
import { readStackOutputs } from "../aws/stack-outputs.ts";

export interface LiveOptions {
  /** A kubeconfig through which all clusters are read, in place of their own connections. */
  readonly kubeconfig?: string | undefined;
  readonly stage?: string | undefined;
}

const LIMIT_SECONDS = 15;

/** Only a stage's stack knows the name of its bucket. */
async function openSnapshots(stage: string | undefined): Promise<Snapshots> {
  const name = stage === undefined ? process.env.FAIRLEAD_BUCKET : (await readStackOutputs(stage))?.get("BucketName");
  return new Snapshots(s3Bucket(name ?? ""));
}

/** Reaches clusters from this machine, as their Clusters say or through the kubeconfig's contexts of their names. */
export function liveAccessOf(ports: Ports, { kubeconfig, stage }: LiveOptions, stopping: AbortSignal): LiveAccess {
  const opened = new Cache<Snapshots>(1);
  return {
    snapshots: () => opened.get("snapshots", () => openSnapshots(stage)),
    async withCluster(cluster, use) {
      const limit = AbortSignal.timeout(LIMIT_SECONDS * 1000);
      const options = {
        ...(kubeconfig && { kubeconfig, context: cluster }),
        signal: AbortSignal.any([limit, stopping]),
      };
      try {
        return await withCluster(ports, cluster, options, ({ objects }) => use(objects));
      } catch (error) {
        throw limit.aborted ? new UnreachableError(`it has not answered within ${LIMIT_SECONDS} seconds`) : error;
      }
    },
  };
}
