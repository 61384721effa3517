import { z } from "zod";
import type { RecordRef } from "../table/records.ts";
import { clusterKey } from "../values/key.ts";

/** Why nothing is written to a cluster: its `spec.mode`, Flux's controllers, or a handover from or to Flux. */
export const restraintSchema = z.enum(["mode", "flux", "adopting", "ejecting", "ejected"]);
export type Restraint = z.output<typeof restraintSchema>;

const handoverSchema = z.object({ stage: restraintSchema.extract(["adopting", "ejecting", "ejected"]) });

/** Present from the start of an adoption to its end, and from an ejection to the end of the next adoption. */
export function handoverRef(cluster: string): RecordRef<z.output<typeof handoverSchema>> {
  return { pk: clusterKey(cluster), sk: "handover", schema: handoverSchema, ifDamaged: { stage: "ejected" } };
}

const changeSchema = z.object({
  object: z.string(),
  action: z.enum(["create", "update", "recreate", "delete", "install", "upgrade"]),
  /** The paths or the inputs that differ, never their values. */
  fields: z.array(z.string()),
});
export type Change = z.output<typeof changeSchema>;

/** What applying an observed unit would do. `changes` is cut short where `count` is large. Some kinds are `uncompared`. */
export const observationSchema = z.object({
  count: z.number(),
  changes: z.array(changeSchema),
  uncompared: z.boolean().optional(),
});
export type Observation = z.output<typeof observationSchema>;
