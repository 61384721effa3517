import type { Ports } from "../scheduling/ports.ts";
import type { Secrets } from "../state/secrets.ts";
import type { Snapshots } from "./snapshots.ts";

export interface SourcePorts extends Ports {
  readonly snapshots: Snapshots;
  readonly secrets: Secrets;
}
