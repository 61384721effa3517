import type { Json } from "../../formats/json.ts";
import type { Secrets } from "../../store/secrets/secrets.ts";
import type { Mirror, Selector } from "../../store/values/mirror.ts";
import { checkS3Remote } from "../bucket/remote.ts";
import { githubAppOf, installationToken } from "../git/github-app.ts";
import { checkGitRemote } from "../git/remote.ts";
import { checkHelmRemote } from "../helm/remote.ts";
import { checkOciRemote } from "../oci/remote.ts";
import { type Credentials, readCredentials } from "../remote/credentials.ts";
import { checkFileRemote } from "../remote/file.ts";
import { remoteHttp } from "../remote/http.ts";
import type { Remote, RemoteCheck } from "../remote/remote.ts";
import { readPublicKeys } from "../remote/signers.ts";

const CHECKS = {
  git: checkGitRemote,
  helm: checkHelmRemote,
  oci: checkOciRemote,
  s3: checkS3Remote,
  file: checkFileRemote,
};

/** What a mirror logs in with: its secrets, and any token that ECR or GitHub issues for it. */
export async function credentialsFor(secrets: Secrets, mirror: Mirror, signal: AbortSignal): Promise<Credentials> {
  const stored = await readCredentials(secrets, mirror.secret, mirror.certSecret);
  if (mirror.awsRole) return { ...stored, ...(await (await import("../oci/ecr-login.ts")).ecrLogin(mirror.url)) };
  const app = mirror.kind === "git" ? githubAppOf(stored) : undefined;
  if (app === undefined) return stored;
  const password = await installationToken(remoteHttp(stored, signal), app, { contents: "read" });
  return { ...stored, username: "x-access-token", password, bearerToken: undefined };
}

/** Begins one check of a remote, for the given selectors. Throws if the remote as a whole cannot be used. */
export async function checkRemote(
  secrets: Secrets,
  mirror: Mirror,
  selectors: readonly Selector[],
  signal: AbortSignal,
  cache?: Json,
): Promise<Remote> {
  const publicKeys = mirror.signers ? await readPublicKeys(secrets, mirror.signers) : {};
  const credentials = await credentialsFor(secrets, mirror, signal);
  return checkRemoteWith({ mirror, selectors, signal, cache, publicKeys, credentials });
}

/** The same, with credentials that are at hand. */
export function checkRemoteWith(check: Omit<RemoteCheck, "http">): Promise<Remote> {
  return CHECKS[check.mirror.kind]({ ...check, http: remoteHttp(check.credentials, check.signal) });
}
