import pLimit from "p-limit";
import { InputError } from "../../diagnostics/errors.ts";
import { digestOf } from "../../formats/digest.ts";
import { printableUrl } from "../../formats/repository-url.ts";
import type { Builds } from "../../render/kustomize/builds.ts";
import type { Checkout, RenderTools } from "../../resolve/renderer.ts";
import type { RemoteSelection } from "../../resolve/sources/source-spec.ts";
import type { SourceFiles } from "../../sources/composite/compose.ts";
import { remembered } from "../../system/cache.ts";
import { download, type Keyrings } from "./download.ts";
import type { GivenObjects } from "./given-objects.ts";

/** What the command gives a preview. */
export interface Host {
  readonly builds: Builds;
  /** Holds `helm`. */
  readonly binDirectory: string;
  /** Without them, only public remotes can be read. */
  readonly keyrings?: Keyrings;
  readonly given?: readonly GivenObjects[];
  /** Tells the user how the work goes, beside its result. */
  report(line: string): void;
}

/** The flags that `render`, `check` and `diff` share. */
export interface CheckoutOptions {
  readonly fleetPath?: string;
  readonly var?: Record<string, string>;
  readonly offline?: boolean;
  readonly charts: boolean;
  readonly kubeVersion?: string;
  readonly apiVersions?: string[];
}

/** The address of the fleet repository in a preview, where the checkout takes its place. */
export const CHECKOUT_URL = "https://checkout.invalid";

/** For any number of clusters and revisions. Each remote is read once. */
export function toolsFor(
  checkout: Checkout,
  { builds, binDirectory, keyrings, report }: Host,
  options: CheckoutOptions,
  whyOffline = "which --offline rules out",
): RenderTools {
  const { charts, kubeVersion, apiVersions = [], offline } = options;
  const { signal } = new AbortController();
  const oneAtATime = pLimit(1);
  const fetched = new Map<string, Promise<SourceFiles>>();
  const fetch = (selection: RemoteSelection): Promise<SourceFiles> => {
    report(`Fetching ${printableUrl(selection.remote.url)}…`);
    return download(selection, keyrings);
  };
  return {
    builds,
    templating: charts ? { binDirectory, kubeVersion, apiVersions } : undefined,
    checkout: { ...checkout, isNamedBy: (url, selector) => url === CHECKOUT_URL || checkout.isNamedBy(url, selector) },
    signal,
    onBug: report,
    fetch: async (subject, selection) => {
      if (offline)
        throw new InputError({
          code: "NotFetched",
          message: `${subject} is ${printableUrl(selection.remote.url)}, ${whyOffline}`,
        });
      return remembered(fetched, digestOf(selection), () => oneAtATime(fetch, selection));
    },
  };
}
