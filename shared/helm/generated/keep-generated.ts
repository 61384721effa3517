import { digestOf } from "../../model/digest.ts";
import type { Manifest } from "../../model/manifest.ts";
import { decide, type Kept, needsAnotherRender, study } from "./decide.ts";
import { sharedEnd, sharedStart } from "./pattern.ts";
import { renamesObject, versionsOf } from "./versions.ts";

export interface Upgrade {
  /** This upgrade's objects, hooks included. */
  readonly rendered: readonly Manifest[];
  /** The objects and hooks of the last deployed release. */
  readonly previous: readonly Manifest[];
  /**
   * Renders the same inputs once more. All that differs from `rendered` is taken for generated, so it must see the same
   * `.Release` and `.Capabilities`, and pass through the same post-renderers.
   */
  readonly again: () => Promise<readonly Manifest[]>;
  /** Every string in the user's values. */
  readonly userStrings: ReadonlySet<string>;
  readonly now: number;
}

const MOST_EXTRA_RENDERS = 3;

/** A shorter string can be in a random text by accident. */
const SHORTEST_USER_STRING = 4;

/** Whether one of the user's strings stands over all that differs between two texts. */
function isUsersChange(text: string, old: string, userStrings: readonly string[]): boolean {
  const start = sharedStart([text, old]);
  const end = Math.max(start + 1, text.length - sharedEnd([text.slice(start), old.slice(start)]));
  return userStrings.some((string) => {
    const at = text.lastIndexOf(string, start);
    return at >= 0 && at + string.length >= end;
  });
}

/** False if the user's values account for each field that changed, so that nothing generated can be lost. */
function mayLoseValues({ rendered, previous, userStrings }: Upgrade): boolean {
  const telling = [...userStrings].filter(({ length }) => length >= SHORTEST_USER_STRING);
  const hasUnexplainedChange = versionsOf(rendered, [], previous).some((object) =>
    object.fields.some(({ path, text }) => {
      const old = object.previous.get(path)?.text ?? text;
      return old !== text && path !== "spec.replicas" && !isUsersChange(text, old, telling);
    }),
  );
  return hasUnexplainedChange || renamesObject(rendered, previous);
}

/**
 * The objects of an upgrade, in their order, with the values that the chart generates as the deployed release has them.
 * Inputs are left unchanged. `again` is called up to three times: once as a rule, and never if no value can be lost.
 * @throws what `again` throws.
 */
export async function keepGenerated(upgrade: Upgrade): Promise<Kept> {
  const { rendered, previous, again, userStrings, now } = upgrade;
  if (!mayLoseValues(upgrade)) return { manifests: [...rendered], warnings: [] };
  const renders = [await again()];
  let findings = study(versionsOf(rendered, renders, previous), userStrings);
  for (let count = 1; count < MOST_EXTRA_RENDERS && needsAnotherRender(findings, userStrings); count++) {
    const render = await again();
    // A repeat would count as evidence that what two samples share is fixed.
    if ([rendered, ...renders].some((known) => digestOf(known) === digestOf(render))) continue;
    renders.push(render);
    findings = study(versionsOf(rendered, renders, previous), userStrings);
  }
  return decide(findings, userStrings, now);
}
