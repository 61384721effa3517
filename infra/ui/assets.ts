import { readFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { build } from "esbuild";
import { PROJECT_ROOT } from "../aws/stack.ts";

export interface Asset {
  readonly type: string;
  readonly body: string;
}

const CLIENT = join(PROJECT_ROOT, "infra", "ui", "client");

/** The client's files by URL path, bundled in memory. */
export async function buildAssets(): Promise<Map<string, Asset>> {
  const { outputFiles } = await build({
    entryPoints: [join(CLIENT, "main.tsx"), join(CLIENT, "styles", "main.css")],
    entryNames: "[name]",
    outdir: CLIENT,
    write: false,
    bundle: true,
    minify: true,
    format: "esm",
    jsx: "automatic",
    jsxImportSource: "preact",
  });
  return new Map([
    ["/", { type: "text/html", body: await readFile(join(CLIENT, "index.html"), "utf8") }],
    ["/icon.svg", { type: "image/svg+xml", body: await readFile(join(CLIENT, "icon.svg"), "utf8") }],
    ...outputFiles.map(({ path, text }): [string, Asset] => [
      `/${basename(path)}`,
      { type: path.endsWith(".css") ? "text/css" : "text/javascript", body: text },
    ]),
  ]);
}
