import { z } from "zod";
import { FLEET_PARTITION } from "../../shared/store/records/fleet.ts";
import type { RecordRef, Records } from "../../shared/store/table/records.ts";

const markSchema = z.object({
  /** The same on both sides of one migration. */
  id: z.string(),
  /** The source has `left`. The target is `filling`, then `filled` while it takes up its work, and then has `arrived`. */
  state: z.enum(["left", "filling", "filled", "arrived"]),
  /** The other side, in words. */
  other: z.string(),
});
export type Mark = z.output<typeof markSchema>;

/** The part that a table had in its last migration. It is the one record that a migration does not copy. */
export const markRef: RecordRef<Mark> = { pk: FLEET_PARTITION, sk: "migration", schema: markSchema };

/** Why nothing may work on this table, if a migration is the reason. `name` is the folder or the stage, in words. */
export async function whyMigrated(records: Records, name: string): Promise<string | undefined> {
  const mark = await records.get(markRef);
  if (mark === undefined || mark.state === "arrived") return undefined;
  return mark.state === "left"
    ? `the fleet has left ${name} for ${mark.other}; use that, or bring it back with \`fairlead migrate\``
    : `the migration from ${mark.other} to ${name} is not finished; run the same \`fairlead migrate\` again`;
}
