import type { Declaration } from "../../store/records/cluster.ts";
import type { Served } from "../receivers/receivers.ts";
import { progressing, type Shown } from "./conditions.ts";

/** Unlike Flux's, the message does not repeat the path, since it also becomes an Event, which more people can read. */
export function shownOfReceiver(declaration: Declaration | undefined, served: Served | undefined): Shown {
  const fields = { webhookPath: served && "path" in served ? served.path : undefined };
  const invalid = declaration?.invalid;
  if (invalid !== undefined)
    return { ready: { status: "False", reason: "Invalid", message: invalid, also: "Stalled" }, fields };
  if (served === undefined) return { ready: progressing("It is served from the end of the pass"), fields };
  if ("fault" in served) return { ready: { status: "False", reason: "TokenNotFound", message: served.fault }, fields };
  const ready = served.isSuspended
    ? { reason: "Suspended", message: "It is suspended, and answers 503" }
    : { reason: "Succeeded", message: "It is served at status.webhookPath, on the host of Fairlead's webhook" };
  return { ready: { status: "True", ...ready }, fields };
}
