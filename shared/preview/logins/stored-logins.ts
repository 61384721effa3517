import { digestOf } from "../../formats/digest.ts";
import { credentialsFor } from "../../sources/mirror/check-remote.ts";
import { secretNamesOf, storedRefOf } from "../../sources/remote/credentials.ts";
import { readMirrors, subscriptionsOf } from "../../store/records/mirrors.ts";
import { type Carried, carriedRefOf, withCarried } from "../../store/secrets/carried.ts";
import type { Secrets } from "../../store/secrets/secrets.ts";
import type { Records } from "../../store/table/records.ts";
import type { Mirror } from "../../store/values/mirror.ts";
import { type Logins, originOf, withheldFrom } from "./login.ts";

/** A remote that the running fleet logs in to, with the sealed copies of the clusters' Secrets that it uses. */
interface Use {
  readonly mirror: Mirror;
  readonly carried: Carried | undefined;
}

/** Those that work come first, since clusters may have different credentials under one name. */
export async function readUses(records: Records): Promise<Use[]> {
  const mirrors = (await readMirrors(records)).filter(({ secret, certSecret }) => secret ?? certSecret);
  const uses: Use[] = [];
  for (const { id, state: _, ...mirror } of mirrors.toSorted(
    (a, b) => Number(!!a.state?.error) - Number(!!b.state?.error),
  )) {
    const isCarried = carriedRefOf(mirror.secret) ?? carriedRefOf(mirror.certSecret);
    const subscriptions = isCarried ? [...(await records.values(subscriptionsOf(id))).values()] : [];
    const carried = subscriptions.find((one) => one.carried)?.carried;
    if (carried || !isCarried) uses.push({ mirror, carried });
  }
  return uses;
}

/**
 * The credentials of a running fleet. One goes only to a host that the fleet sends it to already, or that the user trusts.
 * What the fleet does has been merged, and what the checkout asks for has not.
 */
export function storedLogins(uses: readonly Use[], store: Secrets, trusted: ReadonlySet<string>): Logins {
  const secrets = withCarried(store, Object.assign({}, ...uses.map(({ carried }) => carried)));
  return async ({ remote, login }) => {
    if (login === undefined) return undefined;
    const { namespace } = login;
    const origin = originOf(remote);
    const isSameUrl = ({ mirror }: Use): boolean => mirror.url === remote.url;
    const here = uses.filter(({ mirror }) => originOf(mirror) === origin);
    const allowed = [...here.filter(isSameUrl), ...here, ...(trusted.has(origin) ? uses : [])];
    const find = async (field: "secret" | "certSecret", among: readonly Use[], inStore: boolean) => {
      const name = login[field];
      if (name === undefined) return undefined;
      const isNamed = (one = ""): boolean =>
        digestOf([carriedRefOf(one) ?? storedRefOf(one)]) === digestOf([{ namespace, name }]);
      const [, shared] = secretNamesOf("", namespace, name);
      const used = among.map(({ mirror }) => mirror[field]).find(isNamed);
      return used ?? (inStore && (await store.get(shared)) !== undefined ? shared : undefined);
    };
    const secret = await find("secret", allowed, trusted.has(origin));
    const certSecret = await find("certSecret", allowed, trusted.has(origin));
    if (secret === undefined && (login.secret !== undefined || certSecret === undefined)) {
      const exists = (await find("secret", uses, true)) ?? (await find("certSecret", uses, true));
      const what = `the secret ${namespace}/${login.secret ?? login.certSecret}`;
      return exists === undefined ? undefined : withheldFrom(origin, what, "the running fleet does not use it there");
    }
    // `passCredentials` lets an index, and the rewrites of its URLs, send the credentials on to other hosts.
    const passing = here.find((use) => isSameUrl(use) && use.mirror.secret === secret && use.mirror.passCredentials);
    const passes = remote.passCredentials && passing;
    const asked = {
      ...remote,
      passCredentials: undefined,
      ...(passes && { passCredentials: true as const, rewrites: passes.mirror.rewrites }),
    };
    const { signal } = new AbortController();
    return { remote: asked, credentials: await credentialsFor(secrets, { ...asked, secret, certSecret }, signal) };
  };
}
