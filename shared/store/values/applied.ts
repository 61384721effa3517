import { z } from "zod";
import type { Content } from "./composite.ts";
import { mirrorIdOf } from "./mirror.ts";

export const appliedSchema = z.object({
  revision: z.string(),
  since: z.number(),
  /** The mirror's id. A source that is made from others has none. */
  mirror: z.string().optional(),
  chart: z.string().optional(),
});
/** Enough of what a unit has applied to find the newest revision of the same source. */
export type Applied = z.output<typeof appliedSchema>;

export function appliedOf(content: Content): Applied {
  const { revision, since } = content;
  if (!("mirror" in content)) return { revision, since };
  const { mirror, pin } = content;
  return { revision, since, mirror: mirrorIdOf(mirror), ...("chart" in pin && { chart: pin.chart }) };
}
