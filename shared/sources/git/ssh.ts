import { createHmac, createPrivateKey, type KeyObject } from "node:crypto";
import { addAbortListener } from "node:events";
import { RE2JS } from "re2js";
import ssh2, { type ClientChannel, type ConnectConfig, type ServerHostKeyAlgorithm } from "ssh2";
import { InputError, messageOf, shorten, UnreachableError } from "../../diagnostics/errors.ts";
import { assertWithin, LIMITS } from "../../diagnostics/limits.ts";
import { sha256 } from "../../formats/digest.ts";
import { printableUrl } from "../../formats/repository-url.ts";
import { holding, receiving } from "../../system/download.ts";
import type { Credentials } from "../remote/credentials.ts";
import { advertisementOf, type GitTransport } from "./transport.ts";

const FLUSH = "0000";
const IDLE_MS = 30_000;

/** Each algorithm with the type of key that it uses, best first. */
const HOST_ALGORITHMS: readonly (readonly [ServerHostKeyAlgorithm, string])[] = [
  ...(["ssh-ed25519", "ecdsa-sha2-nistp256", "ecdsa-sha2-nistp384", "ecdsa-sha2-nistp521"] as const).map(
    (name) => [name, name] as const,
  ),
  ...(["rsa-sha2-512", "rsa-sha2-256", "ssh-rsa"] as const).map((name) => [name, "ssh-rsa"] as const),
];

const BLOCK_BYTES = 8;

function number(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

function fields(...values: (string | Buffer)[]): Buffer {
  return Buffer.concat(values.flatMap((value) => [number(Buffer.byteLength(value)), Buffer.from(value)]));
}

/** OpenSSH's own format, unencrypted. Node cannot write it. */
function ed25519ForOpenSsh(key: KeyObject): string {
  const { x = "", d = "" } = key.export({ format: "jwk" });
  const [point, seed] = [Buffer.from(x, "base64url"), Buffer.from(d, "base64url")];
  const secret = Buffer.concat([number(0), number(0), fields("ssh-ed25519", point, Buffer.concat([seed, point]), "")]);
  const padding = Buffer.from([1, 2, 3, 4, 5, 6, 7]).subarray(
    0,
    (BLOCK_BYTES - (secret.length % BLOCK_BYTES)) % BLOCK_BYTES,
  );
  const file = Buffer.concat([
    Buffer.from("openssh-key-v1\0"),
    fields("none", "none", ""),
    number(1),
    fields(fields("ssh-ed25519", point), Buffer.concat([secret, padding])),
  ]);
  return `-----BEGIN OPENSSH PRIVATE KEY-----\n${file.toString("base64")}\n-----END OPENSSH PRIVATE KEY-----\n`;
}

/** A private key in a form that ssh2 reads. Flux writes PKCS #8, which it does not. */
export function readableIdentity(identity: string, passphrase: string | undefined): string {
  const text = identity.trim();
  if (!/^-----BEGIN (ENCRYPTED )?PRIVATE KEY/.test(text)) return text;
  const key = createPrivateKey({ key: text, passphrase });
  if (key.asymmetricKeyType === "ed25519") return ed25519ForOpenSsh(key);
  return key.export({ type: key.asymmetricKeyType === "ec" ? "sec1" : "pkcs1", format: "pem" }).toString();
}

function matchesPattern(pattern: string, name: string): boolean {
  const [, salt, hash] = /^\|1\|(.+)\|(.+)$/.exec(pattern) ?? [];
  if (salt) return createHmac("sha1", Buffer.from(salt, "base64")).update(name).digest("base64") === hash;
  return RE2JS.matches(RE2JS.quote(pattern.toLowerCase()).replaceAll("\\*", ".*").replaceAll("\\?", "."), name);
}

function matchesHosts(hosts: string, names: readonly string[]): boolean {
  const matching = hosts
    .split(",")
    .filter((host) => names.some((name) => matchesPattern(host.replace(/^!/, ""), name)));
  return matching.length > 0 && !matching.some((host) => host.startsWith("!"));
}

/** How known_hosts spells a host. */
export function knownName(host: string, port: number): string {
  return port === 22 ? host : `[${host}]:${port}`;
}

/** The keys that a known_hosts file trusts for a host. A certificate authority's line gives none. */
export function hostKeysOf(knownHosts: string, host: string, port: number): { type: string; key: Buffer }[] {
  const lines = knownHosts.split("\n").map((line) => line.trim().split(/\s+/));
  const revoked = new Set(lines.filter(([marker]) => marker === "@revoked").map((fields) => fields[3]));
  const names = [knownName(host, port), `[${host}]:${port}`].map((name) => name.toLowerCase());
  return lines.flatMap(([hosts = "", type, key]) =>
    type && key && !/^[#@]/.test(hosts) && !revoked.has(key) && matchesHosts(hosts, names)
      ? [{ type, key: Buffer.from(key, "base64") }]
      : [],
  );
}

/** Finds the end of the packets with which `git-upload-pack` opens, however they are cut into chunks. */
class Greeting {
  readonly packets: Buffer[] = [];
  #rest: Buffer = Buffer.alloc(0);

  /** Whether it is complete. The server then says nothing until it is asked. */
  add(chunk: Buffer): boolean {
    this.#rest = Buffer.concat([this.#rest, chunk]);
    while (this.#rest.length >= FLUSH.length) {
      const prefix = this.#rest.toString("latin1", 0, FLUSH.length);
      if (!/^[0-9a-f]{4}$/.test(prefix) || this.#rest.toString("latin1", 4, 8) === "ERR ") {
        throw new Error(`the host says: ${shorten(this.#rest.toString().trim(), 300)}`);
      }
      const length = Math.max(FLUSH.length, Number.parseInt(prefix, 16));
      if (this.#rest.length < length) break;
      this.packets.push(this.#rest.subarray(0, length));
      this.#rest = this.#rest.subarray(length);
      if (prefix === FLUSH) return true;
    }
    return false;
  }
}

function refusalOf(body: Buffer, complaint: string): Error {
  const oid = /not our ref ([0-9a-f]{40})/.exec(body.toString("latin1", 0, 200) + complaint)?.[1];
  if (oid)
    return new InputError(`the repository has no commit ${oid}, or its host gives only those at the tip of a ref`);
  return new Error(`the host ended the session: ${complaint.replace(/\s+/g, " ").trim() || "no reason given"}`);
}

/** With no request, answers the greeting as an advertisement. With one, sends it after the greeting, and answers all that follows. */
async function converse(channel: ClientChannel, request: Buffer | undefined): Promise<Buffer> {
  const { promise, resolve, reject } = Promise.withResolvers<Buffer>();
  const silence = setTimeout(reject, IDLE_MS, new Error(`no answer for ${IDLE_MS / 1000}s`));
  const greeting = new Greeting();
  let answer: Buffer[] | undefined;
  let [bytes, complaint] = [0, ""];

  channel.stderr.on("data", (chunk: Buffer) => {
    complaint = shorten(complaint + chunk.toString(), 300);
  });
  channel.on("data", (chunk: Buffer) => {
    silence.refresh();
    bytes += chunk.length;
    holding(chunk.length);
    try {
      assertWithin(LIMITS.pack, bytes, "the download");
      if (answer) answer.push(chunk);
      else if (greeting.add(chunk)) {
        answer = [];
        channel.end(request ?? FLUSH);
        if (request === undefined) resolve(advertisementOf(Buffer.concat(greeting.packets)));
      }
    } catch (error) {
      reject(error);
    }
  });
  channel.on("error", reject).on("close", () => {
    const body = Buffer.concat(answer ?? []);
    if (body.subarray(-FLUSH.length).toString() === FLUSH) resolve(body);
    else reject(refusalOf(body, complaint));
  });
  return promise.finally(() => clearTimeout(silence));
}

function loginOf({
  identity,
  password,
  agent,
}: Credentials): Pick<ConnectConfig, "privateKey" | "passphrase" | "agent"> {
  if (agent) return { agent };
  if (!identity) throw new InputError("an ssh:// URL needs a secret with identity and known_hosts");
  try {
    const privateKey = readableIdentity(identity, password);
    const key = ssh2.utils.parseKey(privateKey, password);
    if (!(key instanceof Error) && key.isPrivateKey()) return { privateKey, passphrase: password };
  } catch {
    // The cause might quote the key.
  }
  throw new InputError("the secret's identity is not a private key, or its password is wrong or missing");
}

function explain(error: unknown, offered: Buffer | undefined): string {
  const message = messageOf(error);
  if (offered) {
    const fingerprint = Buffer.from(sha256(offered), "hex").toString("base64").replace(/=+$/, "");
    return `the host's key SHA256:${fingerprint} is not the one in known_hosts; update it only if the host has changed it`;
  }
  if (message.includes("no matching host key")) return "the host has no key of a type that known_hosts lists for it";
  return message.includes("authentication methods failed") ? "the host does not accept the identity" : message;
}

/**
 * Each exchange is one run of `git-upload-pack`, on a connection of its own. It looks for nothing of the machine's
 * own: the credentials name any agent, key and known host.
 * @throws InputError if the credentials cannot work. The transport throws UnreachableError.
 */
export function sshTransport(url: URL, credentials: Credentials, signal: AbortSignal): GitTransport {
  const login = loginOf(credentials);
  const [host, port] = [url.hostname.replace(/^\[|\]$/g, ""), Number(url.port || 22)];
  const known = hostKeysOf(credentials.known_hosts ?? "", host, port);
  // A host with several keys would otherwise show one that is not listed.
  const serverHostKey = HOST_ALGORITHMS.filter(([, type]) => known.some((key) => key.type === type)).map(
    ([name]) => name,
  );
  if (serverHostKey.length === 0) {
    const file = credentials.agent ? "~/.ssh/known_hosts" : "the secret's known_hosts";
    throw new InputError(`${file} has no key for ${knownName(host, port)}; add it with ssh-keyscan`);
  }
  const username = decodeURIComponent(url.username) || credentials.username || "git";
  const path = decodeURIComponent(url.pathname).replace(/^\/~/, "~");
  const command = `git-upload-pack '${path.replaceAll("'", "'\\''")}'`;

  return async ({ "Git-Protocol": version }, request) => {
    signal.throwIfAborted();
    const env = version ? { GIT_PROTOCOL: version } : {};
    const client = new ssh2.Client();
    const { promise, resolve, reject } = Promise.withResolvers<Buffer>();
    let unknownKey: Buffer | undefined;
    const hostVerifier = (offered: Buffer): boolean => {
      unknownKey = known.some(({ key }) => key.equals(offered)) ? undefined : offered;
      return unknownKey === undefined;
    };
    using _ = addAbortListener(signal, reject);
    client.on("error", reject).on("ready", () => {
      client.exec(command, { env }, (error, channel) =>
        error ? reject(error) : converse(channel, request).then(resolve, reject),
      );
    });
    // What arrived before the close is still on its way through the channel.
    client.on("close", () => setTimeout(reject, 1000, new Error("the host closed the connection")).unref());
    try {
      client.connect({
        host,
        port,
        username,
        ...login,
        hostVerifier,
        algorithms: { serverHostKey },
        readyTimeout: IDLE_MS,
        keepaliveInterval: IDLE_MS / 3,
      });
      return await receiving(promise);
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof InputError) throw error;
      throw new UnreachableError(`${printableUrl(url)}: ${explain(error, unknownKey)}`, { cause: error });
    } finally {
      client.end().destroy();
    }
  };
}
