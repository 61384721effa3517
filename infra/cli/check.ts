import { counted } from "../../shared/diagnostics/counted.ts";
import { type CheckOptions, checkCheckout } from "../../shared/preview/check/check-checkout.ts";
import type { Finding } from "../../shared/preview/check/finding.ts";
import { readCheckout } from "../../shared/preview/render/checkout.ts";
import { type HostOptions, previewHost } from "./preview-host.ts";
import { oneLine, printJson } from "./print.ts";

/** `FILE:LINE: severity: …`, which editors and CI systems turn into links. */
function format({ severity, file, line, object, message, unreached }: Finding): string {
  const parts = [file && `${file}:${line}`, severity, object, message];
  return oneLine(`${parts.filter(Boolean).join(": ")}${unreached ? " (no root reaches this file)" : ""}`);
}

export async function check(
  directory: string,
  options: CheckOptions & HostOptions & { readonly strict?: boolean; readonly output: "text" | "json" },
): Promise<void> {
  const { roots, findings } = await checkCheckout(await readCheckout(directory), await previewHost(options), options);
  const count = (wanted: Finding["severity"]): number => findings.filter(({ severity }) => severity === wanted).length;
  if (count("error") > 0 || (options.strict && count("warning") > 0)) process.exitCode = 1;
  if (options.output === "json") {
    printJson({ roots, findings: findings.map(({ stack: _, ...shown }) => shown) });
    return;
  }
  for (const finding of findings) console.log(format(finding));
  const counts = (["error", "warning", "note"] as const).map((severity) => counted(count(severity), severity));
  console.log(`Checked ${counted(roots.length, "root")}: ${counts.join(", ")}.`);
}
