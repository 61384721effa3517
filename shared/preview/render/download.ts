import { InputError, messageOf, UnreachableError } from "../../diagnostics/errors.ts";
import type { RemoteSelection } from "../../resolve/sources/source-spec.ts";
import type { SourceFiles } from "../../sources/composite/compose.ts";
import { checkRemoteWith } from "../../sources/mirror/check-remote.ts";
import { downloadResolved } from "../../sources/remote/remote.ts";
import type { Login, Logins } from "../logins/login.ts";

export interface Keyrings {
  /** Those of a running fleet, if the command names one. */
  readonly stored?: Logins | undefined;
  readonly own: Logins;
}

async function downloadAs({ remote: mirror, credentials }: Login, { selector }: RemoteSelection): Promise<SourceFiles> {
  const { signal } = new AbortController();
  const remote = await checkRemoteWith({
    mirror,
    selectors: [selector],
    signal,
    cache: undefined,
    publicKeys: {},
    credentials,
  });
  const { pin, revision } = await remote.resolve(selector);
  return { snapshot: (await downloadResolved(remote, selector, pin)).snapshot, revision };
}

/** The fleet's credentials go first. As with Git and Docker, the user's own are asked for only once a remote has refused. */
export async function download(selection: RemoteSelection, keyrings: Keyrings | undefined): Promise<SourceFiles> {
  // Whoever may not read the fleet's secret can still read a public remote, or have a login of their own.
  const stored = await keyrings?.stored?.(selection).catch((error: unknown) => {
    if (!(error instanceof InputError)) throw error;
    return { withheld: error.message };
  });
  if (stored && "credentials" in stored) return downloadAs(stored, selection);
  try {
    return await downloadAs({ remote: selection.remote, credentials: {} }, selection);
  } catch (error) {
    // Over SSH nothing can even be asked without a login.
    const mayBeRefusal = error instanceof UnreachableError || selection.remote.url.startsWith("ssh:");
    if (!mayBeRefusal || selection.login === undefined || keyrings === undefined) throw error;
    const own = await keyrings.own(selection);
    if (own && "credentials" in own) return downloadAs(own, selection);
    const none = keyrings.stored
      ? "neither the running fleet nor your own Git or Docker has a login for it"
      : "your own Git or Docker has no login for it, and --stage or --data would use the fleet's";
    throw new UnreachableError(`${messageOf(error)}; ${(stored ?? own)?.withheld ?? none}`, { cause: error });
  }
}
