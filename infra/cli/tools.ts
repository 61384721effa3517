import { installTools } from "../tools/install.ts";
import { progress } from "./print.ts";

export async function tools(): Promise<void> {
  console.log(`helm and kustomize are in ${await installTools("engine", { progress })}`);
}
