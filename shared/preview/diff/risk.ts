import type { UnitRef } from "../../api/unit-id.ts";

/** The gravest comes first. */
export const RISK_TYPES = ["refused", "recreated", "held", "namespace", "field", "restart", "image"] as const;

/** What a reviewer should know of one object before reading its diff. */
export interface Risk extends UnitRef {
  readonly type: (typeof RISK_TYPES)[number];
  readonly message: string;
}

/** A risk before it is masked, and before the object's name is. */
export interface Concern extends Pick<Risk, "type" | "message"> {
  readonly mayQuoteSecrets?: boolean | undefined;
}
