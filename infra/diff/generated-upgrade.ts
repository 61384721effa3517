import type { ClusterApi } from "../../shared/cluster/api.ts";
import { mayGenerate } from "../../shared/helm/generated/intercept.ts";
import { keepGenerated } from "../../shared/helm/generated/keep-generated.ts";
import { type DryRun, rendersOf } from "../../shared/helm/generated/release-renders.ts";
import { postRender } from "../../shared/helm/post-render.ts";
import { renderedOf } from "../../shared/helm/release-objects.ts";
import { runHelm } from "../../shared/helm/run-helm.ts";
import type { StoredRelease } from "../../shared/helm/storage.ts";
import { releaseOf } from "../../shared/model/helm-release.ts";
import { stringsIn } from "../../shared/model/json.ts";
import type { Manifest } from "../../shared/model/manifest.ts";
import type { renderRelease } from "../../shared/units/offline/render-release.ts";

const DISCOVERY = /^\/(?:version|api(?:\/v1)?|apis(?:\/[^/?]+){0,2})(?:\?|$)/;

/** Tells Helm what the cluster serves. Any other request finds nothing, so a chart under review can read no object. */
function withOnlyDiscovery(api: ClusterApi): ClusterApi {
  return {
    ...api,
    forward: ({ path, headers, signal }) =>
      api.forward({
        method: "GET",
        path: DISCOVERY.test(path) ? path : "/api/v1/nothing",
        headers,
        signal,
        body: Buffer.alloc(0),
      }),
  };
}

/**
 * The objects with the generated values that an upgrade of `latest` would keep. Undefined if it would keep none.
 * @throws HelmError, which may quote values.
 */
export async function previewUpgrade(
  api: ClusterApi,
  latest: StoredRelease,
  ...[unit, chart, { values }, { builds, templating, signal }]: Parameters<typeof renderRelease>
): Promise<Manifest[] | undefined> {
  if (!mayGenerate(chart, values)) return undefined;
  const release = releaseOf(unit);
  const site = { binDirectory: templating.binDirectory, api: withOnlyDiscovery(api), release, signal };
  const args = ["template", release.name, "--is-upgrade", "--skip-crds", "--skip-schema-validation"];
  const helm: DryRun = {
    run: (flags, rendering) => runHelm(site, [...args, ...flags], rendering),
    finish: (rendered) => postRender(builds, rendered, unit, signal),
  };
  const kept = await keepGenerated({
    ...rendersOf(helm, chart, values, latest),
    previous: renderedOf(latest),
    userStrings: new Set(stringsIn(values)),
    conceal: () => undefined,
    now: Date.now(),
  });
  return kept?.manifests;
}
