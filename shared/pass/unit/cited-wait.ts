import { describe } from "../../diagnostics/diagnostic.ts";
import { digestOf } from "../../formats/digest.ts";
import type { Waiting } from "../../store/values/waiting.ts";
import type { PassContext } from "../context/pass-context.ts";
import { locatedOf, type UnitInfo } from "../order/unit-info.ts";
import { Citations } from "./citations.ts";

/**
 * A wait for something that the unit's spec names and that does not exist, with the file and the line that name it. Those
 * are looked for once for each revision of what declares the unit, and not in every pass.
 */
export async function citedWait(context: PassContext, info: UnitInfo, waiting: Waiting): Promise<Waiting> {
  if (waiting.for !== "change" || waiting.field === undefined) return waiting;
  const { id, declaration, status } = info;
  const { parent } = declaration;
  const assignment = context.assigned();
  const above = parent === undefined ? undefined : context.readUnits(context.ports.clock.now(), [parent]).get(parent);
  const { revision } = (above && locatedOf(above)?.artifact) ?? assignment.artifact;
  const { field, message } = waiting;
  const [cited, before] = [digestOf([revision, declaration.change, [...field]]), status?.waitingToRun];
  if (before?.for === "change" && before.cited === cited && before.message.endsWith(message)) return before;
  const faults = await new Citations({ ...context, id, assignment }).of([{ code: "Invalid", field, message }]);
  return { ...waiting, cited, message: describe(...faults) };
}
