import { mkdir } from "node:fs/promises";
import { hostname } from "node:os";
import { resolve } from "node:path";
import { InputError } from "../../shared/diagnostics/errors.ts";
import { readStackOutputs } from "../aws/stack-outputs.ts";
import { stageEnvironment } from "../aws/stage.ts";
import { checkIsDataFolder, flushTable, writingTo } from "../local/data-folder.ts";
import { type Migrated, migrateFleet } from "../local/migration.ts";
import { Side } from "../local/migration-side.ts";
import { inEnvironment, openFolder } from "../local/stopped-folder.ts";
import { formatTime, type OutputOptions, printResult, progress } from "./print.ts";
import { openSecretEditor } from "./secret.ts";

interface MigrateOptions extends OutputOptions {
  readonly data: string;
  readonly stage: string;
  readonly to: "stage" | "data";
  readonly force?: boolean;
}

async function stageSide({ stage, output }: MigrateOptions): Promise<Side> {
  const environment = await stageEnvironment(stage);
  const bucket = (await readStackOutputs(stage))?.get("BucketName");
  if (bucket === undefined) throw new InputError(`the stack of the stage "${stage}" is not complete; deploy it first`);
  const host = {
    name: `the stage ${stage}`,
    secrets: openSecretEditor({ stage, output }),
    isStage: true,
  };
  return inEnvironment({ ...environment, FAIRLEAD_BUCKET: bucket }, () => new Side(host));
}

function describe({ outcome, startsAt }: Migrated, { data, stage, to }: MigrateOptions): string {
  const target = to === "stage" ? `the stage ${stage}` : data;
  if (outcome === "already") return `The fleet has moved to ${target} already. Nothing was changed.`;
  const done =
    outcome === "moved"
      ? `The fleet has moved to ${target}.`
      : `The unfinished migration is called off, and the fleet stays in ${target}.`;
  const next =
    to === "stage"
      ? `It begins to work at ${formatTime(startsAt)}. See it with \`fairlead status --stage ${stage}\`.`
      : `Start \`fairlead up --data ${data}\`, with the stage's --repo, --branch and --path.`;
  return `${done}\n${next}\nIts webhooks must lead there, and the clusters and sources must admit its cloud identity.`;
}

async function migrateFolder(options: MigrateOptions): Promise<void> {
  const { data, to, output, force = false } = options;
  if (to === "stage") checkIsDataFolder(data);
  const stage = await stageSide(options);
  await mkdir(data, { recursive: true, mode: 0o700 });
  const host = {
    name: `${resolve(data)} on ${hostname()}`,
    secrets: openSecretEditor({ data, output }),
    isStage: false,
    afterMark: () => flushTable(data),
  };
  await using stores = await openFolder(data);
  const folder = inEnvironment(stores.environment, () => new Side(host));
  const [source, target] = to === "stage" ? [folder, stage] : [stage, folder];
  const migrated = await migrateFleet({ source, target, force, say: progress });
  const json = { outcome: migrated.outcome, to, startsAt: new Date(migrated.startsAt).toISOString() };
  printResult(options, json, describe(migrated, options));
}

export async function migrate(options: MigrateOptions): Promise<void> {
  const before = process.umask(0o077);
  await writingTo(options.data, () => migrateFolder(options)).finally(() => process.umask(before));
}
