import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Logins, trustedOrigins } from "../../shared/preview/logins/login.ts";
import { ownLogins } from "../../shared/preview/logins/own-logins.ts";
import { readGivenObjects } from "../../shared/preview/render/given-objects.ts";
import type { Host } from "../../shared/preview/render/tools.ts";
import { Builds } from "../../shared/render/kustomize/builds.ts";
import { installTools } from "../tools/install.ts";
import { oneLine, progress } from "./print.ts";

export interface HostOptions {
  readonly data?: string;
  readonly stage?: string;
  readonly trust?: readonly string[];
  readonly objects?: readonly string[];
}

/** Only this needs the clients of AWS, which take long to load. */
async function loginsOfFleet({ data, stage }: HostOptions, trusted: ReadonlySet<string>): Promise<Logins> {
  const [{ readUses, storedLogins }, { openView }, { folderSecrets }, { secretStore }] = await Promise.all([
    import("../../shared/preview/logins/stored-logins.ts"),
    import("./backend.ts"),
    import("../../shared/store/secrets/secrets.ts"),
    import("../../shared/wiring/secret-store.ts"),
  ]);
  const view = await openView({
    ...(data === undefined ? stage !== undefined && { stage } : { data }),
    output: "text",
  });
  const uses = await view(({ records }) => readUses(records));
  return storedLogins(uses, data === undefined ? secretStore() : folderSecrets(join(data, "secrets")), trusted);
}

/** Installs the tools for `render`, `check` and `diff`. What those fetch goes when the command ends. */
export async function previewHost(options: HostOptions = {}): Promise<Host> {
  const given = (options.objects ?? []).map(readGivenObjects);
  const trusted = trustedOrigins(options.trust ?? []);
  const stored = (options.data ?? options.stage) === undefined ? undefined : await loginsOfFleet(options, trusted);
  const binDirectory = await installTools("engine", { progress });
  const scratch = mkdtempSync(join(tmpdir(), "fairlead-render-"));
  process.env.TMPDIR = scratch;
  process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
  const keyrings = { stored, own: ownLogins(trusted) };
  return { builds: new Builds(binDirectory), binDirectory, keyrings, given, report: (line) => progress(oneLine(line)) };
}
