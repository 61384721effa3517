import { z } from "zod";
import type { SourcePorts } from "../sources/ports.ts";
import { Snapshots } from "../sources/snapshots.ts";
import { type Bucket, s3Bucket } from "../state/bucket.ts";
import { basePorts } from "./base-ports.ts";
import { readEnvironment } from "./environment.ts";
import { secretStore } from "./secret-store.ts";

/** The base ports, with the bucket and the secret store. */
export function sourcePorts(service: string): SourcePorts & { readonly bucket: Bucket } {
  const bucket = s3Bucket(readEnvironment(z.object({ FAIRLEAD_BUCKET: z.string() })).FAIRLEAD_BUCKET);
  return { ...basePorts(service), bucket, snapshots: new Snapshots(bucket), secrets: secretStore() };
}
