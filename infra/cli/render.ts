import { describeObject } from "../../shared/api/manifest.ts";
import { describeEach } from "../../shared/diagnostics/diagnostic.ts";
import { stringifyYaml } from "../../shared/formats/yaml/write.ts";
import { firstFew } from "../../shared/kinds/common/outcome.ts";
import { readCheckout } from "../../shared/preview/render/checkout.ts";
import { type RenderOptions, renderCheckout } from "../../shared/preview/render/render-checkout.ts";
import { errorOf, type RenderedUnit } from "../../shared/preview/render/render-tree.ts";
import { type HostOptions, previewHost } from "./preview-host.ts";
import { oneLine, printJson } from "./print.ts";

/** A unit as the JSON output has it. */
interface PrintedUnit extends Pick<RenderedUnit, "kind" | "namespace" | "name" | "objects"> {
  readonly error: string | null;
  readonly warnings: string[];
}

function printedOf(unit: RenderedUnit): PrintedUnit {
  const { kind, namespace, name, objects, refusals, warnings } = unit;
  const error = errorOf(unit) ?? (firstFew(describeEach(refusals)) || null);
  return { kind, namespace, name, objects, error, warnings: describeEach(warnings) };
}

function printYaml(units: readonly PrintedUnit[]): void {
  for (const unit of units) {
    const name = describeObject(unit);
    process.stdout.write(unit.objects.map((object) => `---\n# From ${name}\n${stringifyYaml(object)}`).join(""));
    for (const warning of unit.warnings) console.error(oneLine(`warning: ${name}: ${warning}`));
    if (unit.error !== null) console.error(oneLine(`error: ${name}: ${unit.error}`));
  }
}

export async function render(
  directory: string,
  options: RenderOptions & HostOptions & { readonly output: "yaml" | "json" },
): Promise<void> {
  const units = (await renderCheckout(await readCheckout(directory), await previewHost(options), options)).map(
    printedOf,
  );
  if (units.some(({ error }) => error !== null)) process.exitCode = 1;
  if (options.output === "json") printJson({ units });
  else printYaml(units);
}
