import { InputError } from "../../diagnostics/errors.ts";
import { readFleet, SETTINGS_ID } from "../../fleet/read-fleet.ts";
import type { Checkout } from "../../resolve/renderer.ts";
import { isShown, type RenderedUnit, renderTree } from "./render-tree.ts";
import { clusterNamed, findFleetPath, fleetInCheckout, likelyFleetPath, NO_FILES } from "./roots.ts";
import { type CheckoutOptions, type Host, toolsFor } from "./tools.ts";

export interface RenderOptions extends CheckoutOptions {
  readonly path: string;
  /** In place of `path`. */
  readonly cluster?: string;
}

/** @throws InputError if the Settings are invalid, or may be in an unreadable file of a fleet path that was named. */
export async function renderCheckout(checkout: Checkout, host: Host, options: RenderOptions): Promise<RenderedUnit[]> {
  const fleetPath =
    options.fleetPath ??
    findFleetPath(checkout.snapshot, host.report) ??
    (options.cluster === undefined ? undefined : likelyFleetPath(checkout.snapshot));
  if (fleetPath === undefined && options.cluster !== undefined) {
    throw new InputError("--cluster needs a fleet path; name it with --fleet-path");
  }
  const fleet = fleetInCheckout(fleetPath === undefined ? NO_FILES : readFleet(checkout.snapshot, fleetPath), {
    vars: options.var,
    given: host.given,
  });
  const { valid, invalid, unreadable, problems } = fleet.files;
  if (!valid.has(SETTINGS_ID)) {
    const messages = problems.map(({ message }) => message);
    if (invalid.has(SETTINGS_ID) || (unreadable && options.fleetPath)) throw new InputError(messages.join("\n"));
    if (unreadable)
      host.report(`warning: no Settings apply, but the fleet path cannot be read in full: ${messages[0]}`);
  }
  const cluster = options.cluster === undefined ? fleet.clusterAt(options.path) : clusterNamed(fleet, options.cluster);
  if (cluster.hasOwnSource) host.report("warning: spec.path is in another repository, and is not rendered");
  return (await renderTree(toolsFor(checkout, host, options), cluster.assigned)).filter(isShown);
}
