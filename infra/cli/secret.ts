import { randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { z } from "zod";
import { nameSchema } from "../../shared/api/names.ts";
import { FLEET_KEYS, NO_FLEET_KEYS } from "../../shared/api/verify.ts";
import { codeOf, InputError, messageOf } from "../../shared/diagnostics/errors.ts";
import { textOf } from "../../shared/formats/text.ts";
import { githubAppOf } from "../../shared/sources/git/github-app.ts";
import { FLEET_SECRET, parseSecret, readCredentials } from "../../shared/sources/remote/credentials.ts";
import { webhookSecretsOf } from "../../shared/sources/webhook/proof.ts";
import { WEBHOOK_SECRET } from "../../shared/sources/webhook/receive.ts";
import { GENERATED_KEYS } from "../../shared/store/secrets/sealing.ts";
import { MAX_SECRET_BYTES } from "../../shared/store/secrets/secrets.ts";
import { type SecretEditor, secretsManagerEditor } from "../aws/secret-editor.ts";
import { readStack, resolveEnvironment } from "../aws/stack.ts";
import { folderEditor } from "../local/folder-editor.ts";
import type { BackendOptions } from "./backend.ts";
import { formatList, printJson, printResult, progress } from "./print.ts";

/** The names that the functions read. A word in capitals stands for any Kubernetes name. */
const FORMS = [
  "kubeconfigs/NAME",
  "sources/NAMESPACE/NAME",
  "sources/CLUSTER/NAMESPACE/NAME",
  FLEET_KEYS,
  WEBHOOK_SECRET,
  ...GENERATED_KEYS,
];

const kubeconfigSchema = z.object({
  clusters: z.array(z.object({ cluster: z.looseObject({ server: z.string() }) })).min(1),
  users: z.array(z.object({ user: z.looseObject({}).nullish() })).nullish(),
});
const FILE_FIELDS = ["certificate-authority", "client-certificate", "client-key", "tokenFile"];

export function checkSecretName(name: string): void {
  const parts = name.split("/");
  const fits = (form: string[]): boolean =>
    form.length === parts.length &&
    form.every((word, at) => (/^[A-Z]+$/.test(word) ? nameSchema.safeParse(parts[at]).success : word === parts[at]));
  if (FORMS.some((form) => fits(form.split("/")))) return;
  throw new InputError(`nothing would read a secret named "${name}"; expected, in lower case, ${FORMS.join(", ")}`);
}

function checkKubeconfig(name: string, value: string): void {
  const refusal = `the value of ${name} is not a kubeconfig with a cluster`;
  const { clusters, users } = parseSecret(kubeconfigSchema, value, refusal);
  const sections = [...clusters.map(({ cluster }) => cluster), ...(users ?? []).map(({ user }) => user)];
  const field = FILE_FIELDS.find((one) => sections.some((section) => section?.[one]));
  if (field === undefined) return;
  throw new InputError(`the kubeconfig names a file in ${field}; use \`kubectl config view --minify --flatten\``);
}

/** @throws InputError, which never quotes the value, if the functions could not use it. */
export async function checkSecretValue(name: string, value: string): Promise<void> {
  if (value.trim() === "") throw new InputError(`the value of ${name} is empty; nothing was stored`);
  if (Buffer.byteLength(value) > MAX_SECRET_BYTES) throw new InputError(`the value of ${name} is larger than 64 KiB`);
  if (name.startsWith("kubeconfigs/")) checkKubeconfig(name, value);
  if (name === FLEET_KEYS && value.trim() === NO_FLEET_KEYS) return;
  // The keys for `verify` may be one public key as it is.
  if (name.startsWith("sources/") && !/^\s*-----BEGIN (PGP )?PUBLIC KEY/.test(value)) {
    githubAppOf(await readCredentials({ get: async () => value }, name));
  }
}

interface SetOptions extends BackendOptions {
  /** Each is `KEY=FILE`. */
  readonly fromFile?: readonly string[];
  /** Each is `KEY=VALUE`. */
  readonly fromLiteral?: readonly string[];
  readonly generate?: boolean;
  readonly keepCurrent?: boolean;
}

const SECRET_KEYS = [
  ...["password", "bearerToken", "identity", "secretkey", "githubAppPrivateKey"],
  ...["tls.key", "keyFile", ".dockerconfigjson", "auths"],
];

/** Needs neither a running runtime nor a deployed stack, so that credentials can be in place before the first start. */
export function openSecretEditor({ data, stage }: BackendOptions): SecretEditor {
  if (data !== undefined) return folderEditor(join(data, "secrets"));
  if (stage === undefined) {
    throw new InputError("give --data DIR for a local runtime, or --stage NAME for a deployed one");
  }
  const environment = resolveEnvironment(readStack(stage).provider.environment, new Map());
  return secretsManagerEditor(environment.FAIRLEAD_SECRETS_PREFIX ?? "");
}

function pairOf(flag: string, given: string): [string, string] {
  const [, key, value] = /^([^=]+)=(.*)$/s.exec(given) ?? [];
  if (key === undefined || value === undefined) throw new InputError(`${flag} expects a key, "=" and then its value`);
  return [key, value];
}

/** Any user of the machine can read a command line, and the shell's history keeps it. */
function literalOf(given: string): [string, string] {
  const [key, value] = pairOf("--from-literal", given);
  if (!SECRET_KEYS.includes(key)) return [key, value];
  const fix = `give it with --from-file ${key}=FILE, where FILE may be /dev/stdin`;
  throw new InputError(`--from-literal: ${key} is secret, and others can read a command line; ${fix}`);
}

/** An editor or `echo` ends a file with a line break, which a password does not have and a PEM file may keep. */
async function readEntry(key: string, file: string): Promise<[string, string]> {
  const content = await readFile(file).catch((error: unknown) => {
    throw new InputError(`--from-file: the file of ${key} cannot be read (${codeOf(error)})`);
  });
  return [key, textOf(content).replace(/^(.*)\r?\n$/, "$1")];
}

async function readValue(name: string, { fromFile = [], fromLiteral = [], generate }: SetOptions): Promise<string> {
  if (fromFile.length + fromLiteral.length > 0) {
    if (!name.startsWith("sources/")) throw new InputError(`${name} has no keys; give its value on standard input`);
    const files = await Promise.all(fromFile.map((given) => readEntry(...pairOf("--from-file", given))));
    return JSON.stringify(Object.fromEntries([...fromLiteral.map(literalOf), ...files]));
  }
  if (generate) return randomBytes(32).toString("hex");
  if (process.stdin.isTTY) progress(`Enter the value of ${name}, then Ctrl-D on a line of its own:`);
  return textOf(await buffer(process.stdin));
}

/** The entries of single clusters that come before a shared one. */
async function entriesBefore(editor: SecretEditor, name: string): Promise<string[]> {
  const [, ref] = /^sources\/([^/]+\/[^/]+)$/.exec(name) ?? [];
  if (ref === undefined) return [];
  const all = await editor.list().catch((error: unknown) => {
    progress(`Whether a cluster has an entry of its own, which would come first, is not known: ${messageOf(error)}`);
    return [];
  });
  return all.flatMap((one) => (/^sources\/[^/]+\/(.+)$/.exec(one.name)?.[1] === ref ? [one.name] : [])).sort();
}

export async function set(name: string, options: SetOptions): Promise<void> {
  checkSecretName(name);
  if ((options.generate || options.keepCurrent) && name !== WEBHOOK_SECRET) {
    throw new InputError(`--generate and --keep-current are for the secret ${WEBHOOK_SECRET} alone`);
  }
  const editor = openSecretEditor(options);
  if (GENERATED_KEYS.includes(name) && (await editor.get(name))?.trim()) {
    throw new InputError(`${name} is set already, and what it has sealed would be lost with it; nothing was stored`);
  }
  const value = await readValue(name, options);
  await checkSecretValue(name, value);
  const current = options.keepCurrent ? await editor.get(name) : undefined;
  await editor.set(name, current ? [...new Set(webhookSecretsOf(`${value}\n${current}`))].join("\n") : value);

  const before = await entriesBefore(editor, name);
  const shadowedBy = before.length > 0 ? before : undefined;
  if (options.output === "json")
    return printJson({ name, generated: options.generate ? value : undefined, shadowedBy });
  const when = options.data === undefined ? "within three minutes" : "at its next use";
  progress(`Stored ${name}. It takes effect ${when}.`);
  const backend = options.data === undefined ? `--stage ${options.stage}` : `--data ${options.data}`;
  for (const own of before) {
    const fix = `to end that, run \`fairlead secret delete ${own} ${backend}\``;
    progress(`The cluster ${own.split("/")[1]} goes on using ${own}, which comes first; ${fix}.`);
  }
  if (options.generate) console.log(value);
}

export async function remove(name: string, options: BackendOptions): Promise<void> {
  checkSecretName(name);
  if (GENERATED_KEYS.includes(name)) {
    throw new InputError(`what ${name} has sealed would be lost with it; nothing was deleted`);
  }
  const editor = openSecretEditor(options);
  const value = await editor.get(name);
  if (value === undefined) throw new InputError(`the secret store has no ${name}; see \`fairlead secret list\``);
  if (name === FLEET_KEYS && value.trim() !== NO_FLEET_KEYS) {
    const fix = `to end the checks, set it to "${NO_FLEET_KEYS}"`;
    throw new InputError(`without ${name}, no commit would be deployed; ${fix}; nothing was deleted`);
  }
  await editor.delete(name);

  if (options.output === "json") return printJson({ name });
  const when = options.data === undefined ? "within three minutes, at each cluster's next pass" : "at its next use";
  progress(`Deleted ${name}. That takes effect ${when}.`);
  if (name === FLEET_SECRET)
    progress("The fleet repository is now read without credentials: no cluster's Secret stands in.");
}

export async function list(options: BackendOptions): Promise<void> {
  const secrets = (await openSecretEditor(options).list())
    .map(({ name, changedAt }) => ({ name, changedAt: changedAt?.toISOString() ?? null }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  const rows = secrets.map(({ name, changedAt }) => [name, changedAt ?? ""]);
  printResult(options, { secrets }, formatList(["NAME", "CHANGED"], rows, "No secrets."));
}
