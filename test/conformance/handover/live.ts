import { deepStrictEqual, equal, match } from "node:assert";
import { stringifyJson } from "../../../shared/formats/json.ts";
import { readClusterStatus } from "../../../shared/operate/status/status.ts";
import { bootstrapFlux, runFluxControllers } from "../../support/flux-controllers.ts";
import { yaml } from "../../support/manifests.ts";
import { driveFlux } from "../live/flux-engine.ts";
import { playFairlead } from "./play.ts";
import {
  copyOf,
  deployedAmong,
  listObjects,
  readRecording,
  snapshotsAmong,
  stateOf,
  writeRecording,
} from "./states.ts";
import { CLUSTER, login, PASSWORD, STORIES } from "./stories.ts";
import { openWorld } from "./world.ts";

const ROUNDS = 3;

async function settle(world) {
  const flux = driveFlux(world);
  for (let round = 0; round < ROUNDS; round++) await flux.reconcile(() => true);
  return flux.units();
}

async function runCommand(world, command) {
  const [program, ...args] = command.split(" ");
  await (command === "flux install" ? world.installFlux() : world[program](...args));
}

async function beginUnderFlux(world, story, start) {
  await world.installFlux();
  await world.kubectlWith(yaml(login(PASSWORD)), "create", "-f", "-");
  const stop = await start();
  await bootstrapFlux(world.cluster, world.site.repository.url);
  await settle(world);
  await world.flux("suspend", "kustomization", "paused");
  await story.beforeAdoption(world);
  await settle(world);
  await stop();
  return listObjects(world);
}

/** A unit that is resumed under Flux follows Git, and is not rolled back by the next adoption. The others stay stopped. */
async function resumeAndAdoptAgain(world, ejection, stop) {
  const resumed = ejection.suspended.filter(({ unit }) => /\/(rolled|frozen)$/.test(unit));
  for (const command of resumed.flatMap(({ resume }) => resume)) await runCommand(world, command);
  await settle(world);
  const objects = await listObjects(world);
  const deployed = deployedAmong(objects);
  equal(deployed["Deployment default/rolled"].spec.template.spec.containers[0].image, "web:3");
  deepStrictEqual(deployed["ConfigMap default/frozen"].data, { step: "2" });
  await stop();
  // The release that has failed still does, so the command exits 1.
  await world.cli("adopt", CLUSTER, "--yes", "--force").catch(({ message }) => match(message, /is Failed/));
  deepStrictEqual(deployedAmong(await listObjects(world)), deployed);
  const { interventions, restraint } = await readClusterStatus(world.ports, CLUSTER);
  deepStrictEqual(
    [restraint, ...interventions.map(({ type, unit }) => `${type} ${unit}`).sort()],
    [undefined, "rollback Kustomization/flux-system/web", "suspend Kustomization/flux-system/paused"],
  );
  return objects;
}

/** Flux checks the latest revision of a release that it finds Ready. */
const isVerified = ({ snapshot, object: { spec, status } }) =>
  !spec.suspend &&
  snapshot === status.history[0] &&
  status.conditions.some((one) => one.type === "Ready" && one.status === "True");

async function playLive(name, { controllers, record, progress }) {
  const story = STORIES[name];
  await using world = await openWorld(story);
  const start = () => runFluxControllers(world.site, controllers, { "requeue-dependency": "2s" });
  const left = story.hadFlux ? await beginUnderFlux(world, story, start) : [];
  progress(`${name}: Fairlead takes over`);
  const { ejection, objects } = await playFairlead(world, story);
  const accepted = stateOf(world, objects);
  await world.sync();
  await world.eject();
  deepStrictEqual(stateOf(world, await listObjects(world)), accepted);

  progress(`${name}: Flux takes over`);
  for (const step of ejection.steps) await runCommand(world, step);
  const stop = await start();
  const units = await settle(world);
  const afterwards = await listObjects(world);
  deepStrictEqual(deployedAmong(afterwards), deployedAmong(objects));
  const namesOf = (ready) =>
    units
      .filter((one) => one.ready === ready)
      .map((one) => `${one.kind} ${one.namespace}/${one.name}`)
      .sort();
  deepStrictEqual(namesOf("suspended"), story.suspended);
  deepStrictEqual(namesOf(false), story.hadFlux ? ["HelmRelease default/failed"] : [], JSON.stringify(units));

  const last = story.hadFlux ? await resumeAndAdoptAgain(world, ejection, stop) : [];
  // Flux has computed or verified each of these. Only a chart's metadata is in a digest.
  const verified = new Map(
    [...snapshotsAmong(left), ...[afterwards, last].flatMap(snapshotsAmong).filter(isVerified)].map(
      ({ snapshot, release }) => {
        const { digest, configDigest, ociDigest } = snapshot;
        const stored = { ...release, chart: { metadata: release.chart.metadata } };
        return [digest, { digest, configDigest, ociDigest, release: JSON.stringify(stored) }];
      },
    ),
  );
  const specs = afterwards
    .filter(({ status }) => status?.observedPostRenderersDigest)
    .map(({ spec, status }) => {
      const { observedPostRenderersDigest, observedCommonMetadataDigest } = status;
      return { spec: stringifyJson(spec), digests: { observedPostRenderersDigest, observedCommonMetadataDigest } };
    });
  if (record)
    await writeRecording(name, { accepted, verified: [...verified.values()], specs, left: copyOf(world, left) });
  else deepStrictEqual(accepted, (await readRecording(name)).accepted);
  console.log(`${name}: Flux has changed nothing, and left ${story.suspended.length} units suspended.`);
}

/** Plays the named stories, or all, against the controllers in the folder `controllers`. It throws at the first fault. */
export async function handOverLive(names, options) {
  const unknown = names.find((name) => !Object.hasOwn(STORIES, name));
  if (unknown !== undefined) throw new Error(`test/conformance/handover has no story "${unknown}"`);
  for (const name of names.length > 0 ? names : Object.keys(STORIES)) await playLive(name, options);
}
