import { availableParallelism } from "node:os";
import pLimit from "p-limit";
import { type HelmRelease, releaseOf } from "../../api/helm-release.ts";
import { describeObject, inNamespace, type Manifest } from "../../api/manifest.ts";
import type { ClusterApi } from "../../cluster/connection/api.ts";
import { DiagnosticError, diagnosticsOf, messageOf } from "../../diagnostics/errors.ts";
import { digestOf } from "../../formats/digest.ts";
import { flagsOfValues } from "../../render/flux/controller-flags.ts";
import { chartWarningOf } from "../../render/flux/installation.ts";
import type { Builds } from "../../render/kustomize/builds.ts";
import { isPlaceholder } from "../../render/sops/objects.ts";
import type { RenderContext, Rendering, Templating } from "../../resolve/renderer.ts";
import { selectWithLogin } from "../../resolve/sources/source-spec.ts";
import type { Chart } from "../common/helm-port.ts";
import { chartFilesOf, describeChart, followsVersion, openChartOf, withChart } from "./chart.ts";
import { type DryRun, mayGenerate, rendersOf } from "./generated/intercept.ts";
import { keepGenerated } from "./generated/keep-generated.ts";
import { apiVersionsOf, crdsOf } from "./helm/crds.ts";
import { postRender, withReleaseLabels } from "./helm/post-render.ts";
import { isKeptByHelm, renderedOf } from "./helm/release-objects.ts";
import { isHook } from "./helm/rendered.ts";
import { withOnlyDiscovery } from "./helm/request-filters.ts";
import { runHelm, templateChart } from "./helm/run-helm.ts";
import type { StoredRelease } from "./helm/storage.ts";
import { type ComposedValues, composeValues } from "./helm/values.ts";
import { underFlags } from "./release.ts";
import { refusalForRival } from "./state.ts";

type Context = RenderContext<HelmRelease>;

/** What installing a release would apply or lift: its CRDs, its objects and its hooks. */
interface ReleaseRendering extends Rendering {
  /** The names of the CRDs in `crds/`, which Helm never changes or deletes. */
  readonly crds: ReadonlySet<string>;
  /** What an upgrade of `latest` would apply, if that differs from a render by generated values that it keeps. */
  upgrade(api: ClusterApi, latest: StoredRelease): Promise<Manifest[] | undefined>;
}

const UNBUMPED =
  "the chart's files changed but not its version, so nothing is upgraded; raise the version, or set reconcileStrategy: Revision";
const limit = pLimit(availableParallelism());
/** Within one command, equal inputs give the same rendering, on every cluster and in every revision. */
const renderings = new WeakMap<Builds, Map<string, Promise<ReleaseRendering>>>();

export function isReleaseRendering(rendering: Rendering | undefined): rendering is ReleaseRendering {
  return rendering !== undefined && "upgrade" in rendering;
}

/** What cannot be read is passed over with a warning, since a cluster may well have it. */
async function valuesOf(
  { unit: { namespace, spec }, data, warn, conceal }: Context,
  verb: "read" | "rendered",
): Promise<ComposedValues> {
  const lacks = spec.valuesFrom.map(({ kind, name, valuesKey }) => {
    const [found, object] = [data.read({ kind, namespace, name }), describeObject({ kind, namespace, name })];
    if (found === undefined) return `${object}, which no unit renders`;
    return isPlaceholder(found[valuesKey] ?? "") ? `${object}, which is encrypted` : undefined;
  });
  for (const lack of new Set(lacks))
    if (lack) warn({ code: verb === "rendered" ? "MissingValues" : "Caveat", message: `${verb} without ${lack}` });
  const valuesFrom = spec.valuesFrom.filter((_, index) => lacks[index] === undefined);
  const values = await composeValues({ ...spec, valuesFrom }, async (kind, name) => {
    const files = valuesFrom.filter((one) => one.kind === kind && one.name === name && !one.targetPath);
    return data.read(
      { kind, namespace, name },
      files.map(({ valuesKey }) => valuesKey),
    );
  });
  for (const text of values.secrets) conceal(text);
  return values;
}

async function chartOf(context: Context): Promise<Chart> {
  const { snapshot, revision, ignore } = await context.files();
  const visible = { snapshot: chartFilesOf(context.unit, snapshot, ignore), revision };
  return openChartOf(context.unit, visible, async (dependency) => {
    const source = context.ask.sourceOf(dependency, context.unit);
    try {
      return (await context.load(`its source ${describeObject(source)}`, selectWithLogin(source, dependency))).snapshot;
    } catch (cause) {
      const message = `the chart's dependency ${dependency.chart}: ${messageOf(cause)}`;
      throw new DiagnosticError(diagnosticsOf(cause)[0]?.code ?? "Failed", message, { cause });
    }
  });
}

async function template(
  { unit, kinds, tools: { builds, signal } }: Context,
  templating: Templating,
  chart: Chart,
  { values }: ComposedValues,
): Promise<ReleaseRendering> {
  const { install } = unit.spec;
  const release = releaseOf(unit);
  const ownCrds = crdsOf(chart, values);
  const installed = install.skipCRDs || install.crds === "Skip" ? [] : ownCrds;
  const apiVersions = [...templating.apiVersions, ...installed.flatMap(apiVersionsOf)];
  const skipSchema = install.disableSchemaValidation;
  const input = { ...templating, apiVersions, chart, values, release, signal, skipSchema };
  const finish = (rendered: Manifest[]): Promise<Manifest[]> => postRender(builds, rendered, unit, signal);
  const run = async (): Promise<Manifest[]> => {
    const objects = await finish(await templateChart(input));
    return [
      ...installed.map((crd) => withReleaseLabels(crd, unit)),
      ...objects.map((object) => (kinds.isLifted(object) ? inNamespace(object, release.namespace) : object)),
    ];
  };
  // A HelmError from here may quote values.
  const upgrade = async (api: ClusterApi, latest: StoredRelease): Promise<Manifest[] | undefined> => {
    if (!mayGenerate(chart, values)) return undefined;
    const site = { binDirectory: templating.binDirectory, api: withOnlyDiscovery(api), release, signal };
    const args = ["template", release.name, "--is-upgrade", "--skip-crds", "--skip-schema-validation"];
    const helm: DryRun = { run: (flags, rendering) => runHelm(site, [...args, ...flags], rendering), finish };
    const renders = rendersOf(helm, chart, values, latest);
    const kept = await keepGenerated({ ...renders, previous: renderedOf(latest), conceal() {}, now: Date.now() });
    return kept?.manifests;
  };
  const crds = new Set(ownCrds.map(({ metadata }) => metadata.name));
  return {
    objects: await limit(run),
    namespace: release.namespace,
    chart: describeChart(chart),
    crds,
    again: () => limit(run),
    // Hooks and `crds/` are rendered with a release, but are no part of it.
    keeps: (object) =>
      isHook(object) ||
      (object.kind === "CustomResourceDefinition" && crds.has(object.metadata.name)) ||
      isKeptByHelm(object),
    frozen: followsVersion(unit) ? { key: digestOf([unit, values, chart.version]), why: UNBUMPED } : undefined,
    upgrade: (api, latest) => limit(upgrade, api, latest),
  };
}

export async function renderRelease(given: Context): Promise<Rendering | undefined> {
  const { declaration, rights, resolution, tools, warn } = given;
  if (resolution === undefined) return undefined;
  if ("fluxChart" in resolution) {
    warn(chartWarningOf(resolution.fluxChart));
    return { objects: [], flags: flagsOfValues((await valuesOf(given, "read")).values) };
  }
  given.refuseIf(() => refusalForRival(given, releaseOf(given.unit)));
  const { templating, builds } = tools;
  if (templating === undefined) return undefined;
  const unit = withChart(underFlags(given.unit, declaration.manifest, rights.flags), resolution.sources.chart);
  const context = { ...given, unit };
  const values = await valuesOf(context, "rendered");
  const chart = await chartOf(context);
  tools.onUnpacked?.(chart.files);
  for (const warning of chart.warnings) warn(warning);
  const known = renderings.get(builds) ?? new Map<string, Promise<ReleaseRendering>>();
  const key = digestOf([unit, chart.digest, chart.version, values.values, templating]);
  const rendering = known.get(key) ?? template(context, templating, chart, values);
  renderings.set(builds, known.set(key, rendering));
  return rendering;
}
