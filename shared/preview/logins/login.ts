import { InputError } from "../../diagnostics/errors.ts";
import { printableUrl } from "../../formats/repository-url.ts";
import type { RemoteSelection } from "../../resolve/sources/source-spec.ts";
import { canonicalName } from "../../sources/oci/registry-login.ts";
import type { Credentials } from "../../sources/remote/credentials.ts";

export type RemoteSpec = RemoteSelection["remote"];

/** Credentials, and the remote as it may be asked with them. */
export interface Login {
  readonly remote: RemoteSpec;
  readonly credentials: Credentials;
}

/** Why credentials that exist are not sent. It is told if the remote cannot be read without them. */
export interface Withheld {
  readonly withheld: string;
}

/** A place where credentials are kept. The checkout, which anyone may have written, decides what is asked of it. */
export type Logins = (selection: RemoteSelection) => Promise<Login | Withheld | undefined>;

/** The scheme, host and port that credentials would go to, as the request's own parser reads them. */
export function originOf({ url, insecure }: Pick<RemoteSpec, "url" | "insecure">): string {
  const registry = /^oci:\/\/(.*)/s.exec(printableUrl(url))?.[1];
  const asked = registry === undefined ? url : `${insecure ? "http" : "https"}://${canonicalName(registry)}`;
  const { protocol = "", host = "" } = URL.parse(asked) ?? {};
  return `${protocol}//${host.toLowerCase()}`.replace(/^(ssh:.*):22$/, "$1");
}

/** The origins that `--trust` names. A bare host stands for HTTPS and SSH. @throws InputError */
export function trustedOrigins(given: readonly string[]): Set<string> {
  const urlsOf = (text: string): string[] => {
    if (!/^((https?|ssh|oci):\/\/)?[^/@\s*]+\/?$/.test(text) || !URL.canParse(text.replace(/^(\w+:\/\/)?/, "https://")))
      throw new InputError(`--trust is "${text}"; give a host, such as git.example.com or http://registry:5000`);
    return text.includes("://") ? [text] : [`oci://${text}`, `https://${text}`, `ssh://${text}`];
  };
  return new Set(given.flatMap(urlsOf).map((url) => originOf({ url })));
}

export function withheldFrom(origin: string, what: string, why: string): Withheld {
  return { withheld: `${what} was not sent to ${origin}, since ${why}; to send it, add --trust ${origin}` };
}
