import { runSchedule } from "../shared/scheduling/schedule.ts";
import { basePorts } from "../shared/wiring/base-ports.ts";

const ports = basePorts("schedule");

export function handler(): Promise<void> {
  return runSchedule(ports);
}
