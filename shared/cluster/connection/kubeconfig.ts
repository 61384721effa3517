import { readFile } from "node:fs/promises";
import type { RequestOptions } from "node:https";
import { dirname, resolve } from "node:path";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import type { KubeconfigRef } from "../../api/fleet-object.ts";
import { codeOf, InputError } from "../../diagnostics/errors.ts";
import { digestOf, sha256 } from "../../formats/digest.ts";
import { type Json, parseJson } from "../../formats/json.ts";
import { parseYaml } from "../../formats/yaml/read.ts";
import { readImportedKubeconfig } from "../../store/records/imports.ts";
import type { Secrets } from "../../store/secrets/secrets.ts";
import type { Records } from "../../store/table/records.ts";
import { Cache } from "../../system/cache.ts";
import type { Credentials, Endpoint } from "./endpoint.ts";
import { type ExecCredential, runExecPlugin } from "./exec-plugin.ts";
import { type Access, accessOf, vetKubeconfig } from "./kubeconfig-access.ts";

type Text = string | null | undefined;

/** By their content. One file may have the contexts of a thousand clusters, and is read for each of them. */
const parsedFiles = new Cache<Json>(1);

function readNamedFile(path: string): Promise<Buffer> {
  return readFile(path).catch((error: unknown) => {
    throw new Error(`the kubeconfig names the file ${path}, which cannot be read (${codeOf(error)})`);
  });
}

/** In base64. */
async function dataOf(folder: string, inline: Text, path: Text): Promise<string | undefined> {
  return inline || (path ? (await readNamedFile(resolve(folder, path))).toString("base64") : undefined);
}

/** As in kubectl, the file wins, and the inline token serves while the file cannot be read. */
async function tokenOf(folder: string, { token, tokenFile }: Access["user"]): Promise<string | undefined> {
  if (!tokenFile) return token?.trim();
  const path = resolve(folder, tokenFile);
  const content = await readNamedFile(path).catch((error: unknown) => (token ? "" : Promise.reject(error)));
  const found = content.toString().trim() || token?.trim();
  if (!found) throw new Error(`the kubeconfig's tokenFile ${path} is empty`);
  return found;
}

function impersonationOf(user: Access["user"]): Credentials["impersonation"] {
  if (!user.as) return {};
  // A header is bytes to Kubernetes, and Latin-1 to Node.
  const bytes = (text: string): string => Buffer.from(text).toString("latin1");
  const extras = Object.entries(user["as-user-extra"] ?? {}).map(([key, values]) => [
    `Impersonate-Extra-${encodeURIComponent(key).replace(/[()]/g, (char) => `%${char.charCodeAt(0).toString(16)}`)}`,
    (values ?? []).map(bytes),
  ]);
  return {
    "Impersonate-User": bytes(user.as),
    "Impersonate-Uid": user["as-uid"] ? [bytes(user["as-uid"])] : [],
    "Impersonate-Group": (user["as-groups"] ?? []).map(bytes),
    ...Object.fromEntries(extras),
  };
}

const expiryOf = (credential: ExecCredential | undefined): number =>
  Date.parse(credential?.expirationTimestamp ?? "") || Number.POSITIVE_INFINITY;
const base64 = (text: Text): string | undefined => (text ? Buffer.from(text).toString("base64") : undefined);

/**
 * Files are read again whenever credentials are asked for. A plugin runs again once its answer is expired or refused.
 * Paths start at `folder`, and so does a command with a slash in it.
 */
function endpointOf({ cluster, user }: Access, folder: string, signal: AbortSignal): Endpoint {
  const exec = user.exec?.command.includes("/")
    ? { ...user.exec, command: resolve(folder, user.exec.command) }
    : user.exec;
  let issued: ExecCredential | undefined;
  let loaded: { digest: string; config: KubeConfig } | undefined;

  /** The library builds the agent, with any proxy, and serves `auth-provider`. It keeps one agent for each config. */
  function configFor(tls: Record<"caData" | "certData" | "keyData", string | undefined>): KubeConfig {
    const digest = digestOf(tls);
    if (loaded?.digest === digest) return loaded.config;
    loaded = { digest, config: new KubeConfig() };
    const { caData, certData, keyData } = tls;
    const [tlsServerName, proxyUrl] = [cluster["tls-server-name"], cluster["proxy-url"]];
    const skipTLSVerify = cluster["insecure-skip-tls-verify"] || !/^https:/i.test(cluster.server);
    loaded.config.loadFromClusterAndUser(
      {
        name: "cluster",
        server: cluster.server,
        skipTLSVerify,
        ...(caData && { caData }),
        ...(tlsServerName && { tlsServerName }),
        // Go has the proxy resolve the server's name.
        ...(proxyUrl && { proxyUrl: proxyUrl.replace(/^socks5:/, "socks5h:") }),
      },
      { name: "user", authProvider: user["auth-provider"], ...(certData && keyData && { certData, keyData }) },
    );
    return loaded.config;
  }

  async function credentials(wereRefused: boolean): Promise<Credentials> {
    const caData = await dataOf(folder, cluster["certificate-authority-data"], cluster["certificate-authority"]);
    const certData = await dataOf(folder, user["client-certificate-data"], user["client-certificate"]);
    const keyData = certData && (await dataOf(folder, user["client-key-data"], user["client-key"]));
    const own = await tokenOf(folder, user);
    const needsPlugin = !own && !certData && !user.username;
    if (exec && needsPlugin && (!issued || wereRefused || expiryOf(issued) <= Date.now()))
      issued = await runExecPlugin(exec, { cluster, caData }, signal);

    const headers: Record<string, string> = {};
    const options: RequestOptions = { headers };
    await configFor({
      caData,
      certData: certData ?? base64(issued?.clientCertificateData),
      keyData: keyData ?? base64(issued?.clientKeyData),
    }).applyToHTTPSOptions(options);
    const token = own || issued?.token;
    if (token) headers.Authorization = `Bearer ${token}`;
    else if (user.username) headers.Authorization = `Basic ${base64(`${user.username}:${user.password ?? ""}`)}`;
    if (/^https:/i.test(cluster.server) && !headers.Authorization && !options.cert)
      throw new Error(
        "the kubeconfig gave no credentials; check its token, its client certificate or its auth-provider",
      );
    return { options, headers, impersonation: impersonationOf(user), expiresAt: expiryOf(issued) };
  }

  return { server: cluster.server, credentials };
}

export interface Kubeconfigs {
  readonly secrets: Secrets;
  /** Holds the imported ones, sealed. */
  readonly records: Records;
  /** Serves each connection that names no secret. Only a local runtime has one. */
  readonly file: string | undefined;
}

async function readKubeconfig(
  { secrets, records, file }: Kubeconfigs,
  { secret, imported }: KubeconfigRef,
): Promise<string | Buffer> {
  if (imported) return readImportedKubeconfig(records, secrets, imported);
  if (secret !== undefined) {
    const text = await secrets.get(`kubeconfigs/${secret}`);
    if (text === undefined) throw new InputError(`the secret store has no kubeconfigs/${secret}; add it`);
    return text;
  }
  if (file === undefined) {
    throw new InputError("spec.connection.kubeconfig names no secret; name one, or give `fairlead up` a --kubeconfig");
  }
  return readFile(file).catch((error: unknown) => {
    throw new InputError(`the kubeconfig ${file} cannot be read (${codeOf(error)})`);
  });
}

/** @throws InputError, which quotes nothing of it. */
export function parseKubeconfig(content: string | Buffer, name: string | undefined): Json {
  try {
    return parseYaml(content, { file: "kubeconfig", dialect: "values" })[0]?.value ?? null;
  } catch {
    throw new InputError(`the kubeconfig ${name} is malformed`);
  }
}

/** @throws InputError, which quotes no credential, if the kubeconfig cannot be used. */
export async function storedEndpoint(
  kubeconfigs: Kubeconfigs,
  wanted: KubeconfigRef,
  signal: AbortSignal,
): Promise<Endpoint> {
  const { secret, context } = wanted;
  const file = secret === undefined ? kubeconfigs.file : undefined;
  const content = await readKubeconfig(kubeconfigs, wanted);
  const parse = async (): Promise<Json> => parseKubeconfig(content, secret ?? file);
  const config = await (file === undefined || wanted.imported ? parse() : parsedFiles.get(sha256(content), parse));
  return endpointOf(accessOf(config, context), dirname(file ?? "."), signal);
}

export function untrustedEndpoint(kubeconfig: string, signal: AbortSignal): Endpoint {
  return endpointOf(accessOf(parseJson(vetKubeconfig(Buffer.from(kubeconfig))), undefined), ".", signal);
}
