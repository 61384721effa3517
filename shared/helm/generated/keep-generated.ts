import { InputError } from "../../model/errors.ts";
import { type Json, stringAt } from "../../model/json.ts";
import { describeObject, type Manifest, refOf } from "../../model/manifest.ts";
import { HelmError } from "../run-helm.ts";
import { type Call, isTextCall, textsOf } from "./calls.ts";
import { type ConstantRenders, valuesWithChangedInputs } from "./changed-inputs.ts";
import { lastingChecksums } from "./checksums.ts";
import { withCommonOrigin } from "./common-origins.ts";
import { isMeantToChange } from "./purpose.ts";
import { withPreviousTexts } from "./recall.ts";
import { type Choose, constants, like, type Render, type RenderWith, renderChoosing, unlike } from "./renders.ts";
import { planRenewals } from "./renewals.ts";
import { planReplays, type Replay, replayed, slotsOfCalls } from "./replay.ts";
import { type Deployed, type Study, study } from "./study.ts";
import { previousOf, type Renewal, type Value } from "./values.ts";

export interface Upgrade extends Deployed {
  /** Renders this upgrade's chart and values, hooks included, through the post-renderers. */
  readonly render: RenderWith;
  /** The same for the chart and values of `previous`. */
  readonly renderPrevious: RenderWith;
  /** Hears each text of the deployed release before a template gets it, since Helm's errors may quote it. */
  readonly conceal: (text: string) => void;
  readonly now: number;
}

export interface Kept {
  readonly manifests: Manifest[];
  /** They name objects and fields, never content. */
  readonly warnings: string[];
}

interface Replayed extends Render {
  readonly replays: ReadonlyMap<string, Replay>;
  /** The keys of the calls whose deployed results do not suit their arguments. */
  readonly refused: ReadonlySet<string>;
  /** Whether all that should last is as it was deployed. */
  readonly isComplete: boolean;
}

/** False for a HelmRelease that asks for new values in each upgrade. */
export function keepsGenerated(release: Json | undefined): boolean {
  return stringAt(release, "metadata", "annotations", "fairlead.dev/keep-generated") !== "false";
}

function describe({ places: [{ object, field }] }: Value): string {
  return `${describeObject(refOf(object.manifest))}: ${field.path}`;
}

function warningOf({ values: [first, ...rest], reason }: Renewal): string[] {
  if (!first || reason === undefined) return [];
  const company = rest.length > 0 ? ", with all that belongs to it," : "";
  return [`${describe(first)} was generated anew${company} because ${reason}`];
}

/** Renders with the deployed results of the calls. Helm itself then computes all that follows from them. */
async function replay(upgrade: Upgrade, probed: Study, planned: ReadonlyMap<string, Replay>): Promise<Replayed> {
  const replays = new Map(planned);
  for (;;) {
    const given = new Set<string>();
    const render = await renderChoosing(upgrade.render, async (call, key) => {
      const result = await replayed(call, replays.get(key), upgrade.now);
      if (result !== undefined) given.add(key);
      if (result !== undefined) textsOf({ ...call, result }).forEach(upgrade.conceal);
      return result;
    });
    const texts = probed.textsIn(render.manifests);
    const isInPlace = (value: Value): boolean =>
      texts.get(value)?.size === 1 && !!texts.get(value)?.has(previousOf(value) ?? "");
    // A loop in random order gives a call's result to another place in each render.
    const isMisplaced = (value: Value): boolean => texts.has(value) && !isInPlace(value);
    const astray = [...given].filter((key) => replays.get(key)?.values.some(isMisplaced));
    const isComplete = probed.contents.every((value) => isMeantToChange(value) || isInPlace(value));
    if (astray.length === 0)
      return { ...render, replays, refused: new Set(replays.keys()).difference(given), isComplete };
    for (const key of astray) replays.delete(key);
  }
}

function unsuitable({ refused, replays, calls }: Replayed): string[] {
  const reason = "the deployed value is not one that the chart could generate now";
  return [...refused]
    .filter((key) => calls.get(key)?.name.startsWith("rand"))
    .flatMap((key) => warningOf({ values: replays.get(key)?.values ?? [], reason }));
}

async function renderConstant({ render, renderPrevious }: Upgrade): Promise<ConstantRenders> {
  const choose = constants();
  const after = (await renderChoosing(render, choose)).manifests;
  try {
    return { before: (await renderChoosing(renderPrevious, choose)).manifests, after };
  } catch (error) {
    if (error instanceof HelmError || error instanceof InputError) return { before: undefined, after };
    throw error;
  }
}

/**
 * Puts back the values that come from calls whose deployed results are unknown, such as a digest with a salt that shows
 * nowhere, or a certificate whose CA's key was thrown away.
 */
async function keepRest(upgrade: Upgrade, base: Replayed, constant: () => Promise<ConstantRenders>): Promise<Kept> {
  const renderVarying = (keys: readonly string[]): Promise<Render> => {
    const [same, other] = [like(base.calls), unlike(base.calls)];
    const choose: Choose = (call, key) => {
      if (keys.includes(key)) return other(call, key);
      // A text function's argument varies with the call before it, while the result that we gave it does not.
      return isTextCall(call) ? base.replays.get(key)?.result : same(call, key);
    };
    return renderChoosing(upgrade.render, choose);
  };
  // A hash or a ciphertext that does not fit its arguments is new for certain. A certificate may only lack its CA's key.
  const isOpen = ([key, call]: [string, Call]): boolean =>
    !isTextCall(call) && (!base.replays.has(key) || (base.refused.has(key) && call.name.startsWith("gen")));
  const keys = [...base.calls].filter(isOpen).map(([key]) => key);
  if (keys.length === 0) return { manifests: base.manifests, warnings: [] };
  const varied = await renderVarying(keys);
  const rest = study(
    base.manifests,
    varied.manifests,
    upgrade,
    [...slotsOfCalls(base.calls, varied.calls).values()].flat(),
  );
  const renewals = planRenewals(rest, upgrade.userStrings, upgrade.now);
  const planned = new Set(renewals.flatMap(({ values }) => values));
  const candidates = rest.contents.filter((value) => !planned.has(value) && value.previous.size === 1);
  // A certificate shows what it was made from.
  const opaque = candidates.filter(({ form }) => form !== "pem");
  const renders = opaque.length > 0 ? await constant() : undefined;
  const changed = renders && valuesWithChangedInputs(rest, renders);
  const kept = new Set(candidates.filter((value) => !opaque.includes(value) || !changed?.has(value)));
  const renewed = new Set(rest.contents.filter((value) => !kept.has(value) && !isMeantToChange(value)));
  const tied = await withCommonOrigin(keys, { kept, renewed }, async (some) => {
    const texts = rest.textsIn((await renderVarying(some)).manifests);
    return new Set(rest.contents.filter((value) => !texts.get(value)?.has(value.samples[0])));
  });
  const reason = "it is made from the same random value as something that is new";
  const doubtful = tied ? opaque.filter((value) => kept.has(value) && renders?.before === undefined) : [...kept];
  return {
    manifests: withPreviousTexts(rest, kept.difference(tied ?? new Set())),
    warnings: [
      ...[...renewals, { values: [...(tied ?? [])], reason }].flatMap(warningOf),
      ...doubtful
        .slice(0, 1)
        .map((value) => `${describe(value)} was kept, though what it is made from may have changed`),
    ],
  };
}

/**
 * The objects of an upgrade, with the values that the chart generates as the deployed release has them, but for those
 * that depend on a changed input. Undefined if there is nothing to keep.
 * @throws what `render` throws.
 */
export async function keepGenerated(upgrade: Upgrade): Promise<Kept | undefined> {
  const first = await renderChoosing(upgrade.render);
  if (first.calls.size === 0) return undefined;
  const second = await renderChoosing(upgrade.render, unlike(first.calls));
  const slots = slotsOfCalls(first.calls, second.calls);
  const probed = study(first.manifests, second.manifests, upgrade, [...slots.values()].flat());
  if (probed.contents.every(isMeantToChange)) return undefined;

  let renders: Promise<ConstantRenders> | undefined;
  const constant = (): Promise<ConstantRenders> => (renders ??= renderConstant(upgrade));
  const base = await replay(upgrade, probed, planReplays(first.calls, slots, probed.values));
  const rest = base.isComplete ? undefined : await keepRest(upgrade, base, constant);
  const kept = {
    manifests: rest?.manifests ?? base.manifests,
    warnings: [...unsuitable(base), ...(rest?.warnings ?? [])],
  };

  const summed = study(kept.manifests, second.manifests, upgrade);
  if (summed.checksums.every(({ previous, samples }) => previous.size === 0 || previous.has(samples[0]))) return kept;
  return { ...kept, manifests: withPreviousTexts(summed, new Set(lastingChecksums(summed, await constant()))) };
}
