import { describeObject } from "../../shared/model/manifest.ts";
import { stringifyYaml } from "../../shared/model/yaml.ts";
import { type RenderedUnit, renderTree } from "../../shared/units/offline/render-tree.ts";
import { readMember } from "../diff/fleet-side.ts";
import { readCheckout } from "./checkout.ts";
import { findFleetPath, readSettings } from "./fleet-settings.ts";
import { oneLine, printJson, progress } from "./print.ts";
import { type CheckoutOptions, prepareRendering, rootAt } from "./rendering.ts";

export interface RenderOptions extends CheckoutOptions {
  readonly path: string;
  readonly cluster?: string;
  readonly offline?: boolean;
  readonly output: "yaml" | "json";
}

function printYaml(units: readonly RenderedUnit[]): void {
  for (const unit of units) {
    const name = describeObject(unit);
    process.stdout.write(unit.objects.map((object) => `---\n# From ${name}\n${stringifyYaml(object)}`).join(""));
    for (const warning of unit.warnings) console.error(oneLine(`warning: ${name}: ${warning}`));
    if (unit.error !== null) console.error(oneLine(`error: ${name}: ${unit.error}`));
  }
}

export async function render(directory: string, options: RenderOptions): Promise<void> {
  const checkout = await readCheckout(directory);
  const rendering = await prepareRendering(checkout, readSettings(checkout.snapshot, options.fleetPath), options);
  const member =
    options.cluster === undefined
      ? undefined
      : readMember(checkout.snapshot, options.fleetPath ?? findFleetPath(checkout.snapshot), options.cluster);
  if (member?.hasOwnSource) progress("warning: spec.path is in another repository, and is not rendered");
  const workload = member?.workload ?? { roots: [rootAt(options.path)], vars: {} };
  const units = await renderTree({ ...rendering, ...workload, vars: { ...workload.vars, ...options.var } });
  if (units.some(({ error }) => error !== null)) process.exitCode = 1;
  if (options.output === "json") printJson({ units });
  else printYaml(units);
}
