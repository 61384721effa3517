import { basename, dirname, join } from "node:path";
import { itemsOf } from "../../api/manifest.ts";
import { InputError, shorten } from "../../diagnostics/errors.ts";
import { assertWithin, LIMITS } from "../../diagnostics/limits.ts";
import { inPlainWords } from "../../diagnostics/plain-words.ts";
import { type Json, valueAt } from "../../formats/json.ts";
import { plainTextOf, textOf } from "../../formats/text.ts";
import { parseYaml } from "../../formats/yaml/read.ts";
import { withPrivateFolder } from "../../system/tool.ts";
import { POOLS, runCapped } from "../../system/tool-memory.ts";
import type { BuildFiles } from "./plan.ts";
import { writeFiles } from "./write-files.ts";

/** A build holds about half of this. Under a cap that is only just enough, it spends its time collecting garbage. */
const MEMORY_PER_BYTE = 20;
const BUILD_TIMEOUT_MS = 120_000;

function missingField(value: Json): string | undefined {
  return itemsOf(value).flatMap((item) =>
    ["kind", "metadata.name"].filter((field) => !valueAt(item, ...field.split("."))),
  )[0];
}

/** kustomize counts lines from the start of a document, and often names no file. Throws if a file is to blame. */
function blameFile({ files, uses }: BuildFiles, stderr: string): void {
  const isMentioned = (file: string): boolean => ["/", "'", '"'].some((lead) => stderr.includes(lead + basename(file)));
  // A repeated key is only noticed as the output is written, when its file is long forgotten.
  const isAnonymous = /already defined|unsupported value/.test(stderr);
  for (const [file, content] of files) {
    const isResource = uses?.get(file) === "resource";
    if (!(isMentioned(file) ? isResource || /\.ya?ml$/.test(file) : isResource && isAnonymous)) continue;
    for (const { value, line } of parseYaml(content, { file })) {
      const missing = isResource && missingField(value);
      if (missing)
        throw new InputError({ file, line, message: `this is not a Kubernetes object: it has no ${missing}` });
    }
  }
}

/** An object that cannot be written is printed whole, in Go's syntax and with sorted keys. */
function nameDumpedObject(dump: string): string {
  const [, kind, name] = /"kind":"(\w+)", "metadata":.*?"name":"([^"]*)"/.exec(dump) ?? [];
  return kind === undefined ? "an object: " : `${kind} ${name}: `;
}

/** Leaves out warnings, the trail through each base, and the text of patches and objects, which may hold secrets. */
function causeOf(stderr: string, source: string): string {
  return stderr
    .slice(Math.max(0, stderr.search(/^(Error|panic): /m)))
    .replace(/^Error: |\n\ngoroutine .*/gs, "")
    .replace(/ with config: `\n.*?\n`/gs, "")
    .replace(/\[patch: "(?:[^"\\]|\\.)*"\]/g, "an inline patch")
    .replace(/map\[string\]interface \{\}\{.*\}: /, nameDumpedObject)
    .replace(/json: unsupported type: map\[interface.*/, "a key is a number or a boolean; put it in quotes")
    .replace(/^.*recursed (?:accumulation of|merging from) path '([^']*)': /s, "$1: ")
    .replaceAll(`${source}/`, "")
    .replaceAll(source, ".")
    .replaceAll(dirname(source), "..")
    .trim();
}

/** kustomize finds no `---` after a lone carriage return or in UTF-16, and then drops all documents but the first. */
function readableFilesOf({ files, uses }: BuildFiles): [string, Buffer][] {
  return [...files].map(([file, content]) => [
    file,
    (uses?.get(file) ?? "data") === "data" ? content : Buffer.from(plainTextOf(content, file)),
  ]);
}

/** Without parsing, so that a build which would take kustomize many minutes is refused at once. */
function countObjects({ files, uses }: BuildFiles): number {
  const resources = files.entries().filter(([file]) => uses?.get(file) === "resource");
  return resources.reduce((sum, [, content]) => sum + (textOf(content).match(/^kind:/gm)?.length ?? 0), 0);
}

/**
 * Builds a plan with the real kustomize and returns its YAML, which is empty if the plan holds no objects.
 * The plan must come from `planBuild`, or name no path that a user wrote: kustomize itself is not restricted.
 * @throws InputError if kustomize refuses the files; paths in it start at the repository's root.
 */
export function runKustomize(
  plan: BuildFiles,
  options: { binDirectory: string; signal: AbortSignal },
): Promise<string> {
  return withPrivateFolder(async (directory) => {
    assertWithin(LIMITS.objectsPerUnit, countObjects(plan), "the unit");
    // Apart from HOME, so that a repository cannot supply kustomize's own configuration.
    const source = join(directory, "source");
    await writeFiles(source, readableFilesOf(plan));

    const args = ["build", "--load-restrictor=LoadRestrictionsNone", join(source, plan.root)];
    const { exitCode, stdout, stderr } = await runCapped({
      ...options,
      tool: "kustomize",
      args,
      directory,
      pool: POOLS.rendering,
      leastMiB: (plan.files.values().reduce((sum, { length }) => sum + length, 0) * MEMORY_PER_BYTE) / 2 ** 20,
      timeoutMs: BUILD_TIMEOUT_MS,
    });
    if (exitCode === 0) return stdout;
    if (exitCode > 128) throw new Error(`kustomize was killed by signal ${exitCode - 128}`);
    blameFile(plan, stderr);
    throw new InputError(`kustomize cannot build ${plan.root}: ${shorten(inPlainWords(causeOf(stderr, source)))}`);
  });
}
