import { installTools } from "../tools/install.ts";
import { printJson, progress } from "./print.ts";

export async function tools({ output }: { readonly output: "text" | "json" }): Promise<void> {
  const directory = await installTools("engine", { progress });
  if (output === "json") printJson({ directory });
  else console.log(`helm and kustomize are in ${directory}`);
}
