import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import { codeOf, InputError } from "../../diagnostics/errors.ts";
import { parseJsonAs } from "../../formats/json.ts";
import { canonicalName, DOCKER_HUB, loginFor } from "../../sources/oci/registry-login.ts";
import type { Credentials } from "../../sources/remote/credentials.ts";
import { withPrivateFolder } from "../../system/tool.ts";
import { type Logins, originOf, withheldFrom } from "./login.ts";

const HELPER_TIMEOUT_MS = 30_000;
const NO_PROMPTS = { GIT_TERMINAL_PROMPT: "0", GIT_ASKPASS: "", GCM_INTERACTIVE: "never" };
const LOOPBACK = /^http:\/\/(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/;

/**
 * A helper's answer, which is empty if it has none. It runs in an empty folder, so that no file of the checkout is read
 * as configuration, and what it prints is never shown.
 */
function askHelper(program: string, args: readonly string[], input: string): Promise<string> {
  return withPrivateFolder((cwd) => {
    const { promise, resolve, reject } = Promise.withResolvers<string>();
    const options = { cwd, env: { ...process.env, ...NO_PROMPTS }, timeout: HELPER_TIMEOUT_MS };
    const child = execFile(program, args, options, (error, answer) => {
      if (codeOf(error) === "ENOENT")
        reject(new InputError(`${program} is not on the PATH, so it cannot give a login`));
      else resolve(error ? "" : answer);
    });
    child.stdin?.on("error", () => undefined).end(input);
    return promise;
  });
}

async function readIfThere(path: string): Promise<string> {
  return readFile(path, "utf8").catch((error: unknown) => (codeOf(error) === "ENOENT" ? "" : Promise.reject(error)));
}

async function fromGit({ protocol, host, pathname }: URL): Promise<Credentials | undefined> {
  const question = `protocol=${protocol.slice(0, -1)}\nhost=${host}\npath=${pathname.slice(1)}\n\n`;
  const answer = await askHelper("git", ["-c", "credential.interactive=false", "credential", "fill"], question);
  const [username, password] = ["username", "password"].map(
    (key) => new RegExp(`^${key}=(.*)$`, "m").exec(answer)?.[1],
  );
  return password ? { username, password } : undefined;
}

const dockerConfigSchema = z.object({
  auths: z.unknown().optional(),
  credsStore: z.string().optional(),
  credHelpers: z.record(z.string(), z.string()).default({}),
});
const helperAnswerSchema = z.object({ Username: z.string(), Secret: z.string().min(1) });

async function fromDocker({ host, pathname }: URL): Promise<Credentials | undefined> {
  const file = join(process.env.DOCKER_CONFIG || join(homedir(), ".docker"), "config.json");
  const config = parseJsonAs(dockerConfigSchema, (await readIfThere(file)) || "{}");
  if (config === undefined) throw new InputError(`${file} is not a Docker configuration; correct it`);
  const server = host === DOCKER_HUB ? "https://index.docker.io/v1/" : host;
  const [, own] =
    Object.entries(config.credHelpers).find(([key]) => key === server || canonicalName(key) === host) ?? [];
  const helper = own ?? config.credsStore;
  const answer =
    helper && parseJsonAs(helperAnswerSchema, await askHelper(`docker-credential-${helper}`, ["get"], server));
  if (answer) {
    const { Username: username, Secret: password } = answer;
    return { auths: { [host]: username === "<token>" ? { identitytoken: password } : { username, password } } };
  }
  const credentials = { auths: config.auths };
  return Object.values(loginFor(credentials, host + pathname)).some(Boolean) ? credentials : undefined;
}

/** An agent only signs for the host's own session, and the host must be a known one, so nothing can be given away. */
async function fromSshAgent(): Promise<Credentials | undefined> {
  const agent = process.env.SSH_AUTH_SOCK;
  return agent ? { agent, known_hosts: await readIfThere(join(homedir(), ".ssh", "known_hosts")) } : undefined;
}

/**
 * The user's own logins, for a source that names a secret or a cloud's provider. Git and Docker keep each for one host, so
 * a checkout cannot redirect one. That leaves plain HTTP, and a helper that answers whatever host it is asked about.
 */
export function ownLogins(trusted: ReadonlySet<string>): Logins {
  return async ({ remote, login }) => {
    const [origin, path] = [originOf(remote), URL.parse(remote.url)?.pathname];
    if (login === undefined || path === undefined || (remote.kind !== "git" && remote.kind !== "oci")) return undefined;
    const url = new URL(origin + path);
    const find = url.protocol === "ssh:" ? fromSshAgent : remote.kind === "git" ? fromGit : fromDocker;
    const credentials = await find(url);
    if (credentials === undefined) return undefined;
    if (url.protocol === "ssh:" || trusted.has(origin)) return { remote, credentials };
    if (url.protocol === "http:" && !LOOPBACK.test(origin))
      return withheldFrom(origin, "your own login", "that is plain HTTP");
    const stranger = `${randomUUID()}.invalid`;
    const forStranger = await find(new URL(`${url.protocol}//${stranger}${path}`));
    const isForAnyHost = JSON.stringify(forStranger)?.replace(stranger, url.host) === JSON.stringify(credentials);
    return isForAnyHost
      ? withheldFrom(origin, "your own login", "your credential helper gives it for any host")
      : { remote, credentials };
  };
}
