import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { startDashboard } from "../../../infra/ui/server.ts";
import { ApiError } from "../../../shared/cluster/connection/api.ts";
import { retry, suspend } from "../../../shared/operate/actions.ts";
import { refreshSources, requestDriftCheck } from "../../../shared/operate/sync.ts";
import { explain } from "../../../shared/operate/why.ts";
import { listDeadLetters } from "../../../shared/scheduling/dead-letters.ts";
import { rolloutControls } from "../../../shared/store/records/rollouts.ts";
import { CHROMIUM, openPage } from "../../support/browser.ts";
import { claim, cluster, kustomization } from "../../support/manifests.ts";
import { commitOf, mapIn, play } from "../../support/simulated-cluster.ts";

const BY = { who: "ana", why: "a freeze" };
const shortOf = (name) => `main@sha1:${commitOf(name).slice(0, 8)}`;
const rollout = (name, wave) => ({
  apiVersion: "fairlead.dev/v1",
  kind: "Rollout",
  metadata: { name },
  spec: { waves: [{ name: "all", clusterSelector: { matchLabels: { rollout: name } }, ...wave }] },
});

/** Beside `a`, each is named for its trouble, and has one unit `app` from a folder of its own. */
const NAMES = ["typo", "frozen", "down", "broken-1", "broken-2", "held", "waved", "invalid", "stopped", "flaky"];
const FLEET = Object.assign(
  { "fleet/good.yaml": rollout("good") },
  ...NAMES.map((name) => ({
    [`fleet/${name}.yaml`]: cluster(name, { path: `./roots/${name}` }, { rollout: name }),
    [`roots/${name}/app.yaml`]: kustomization("app", { path: `./${name}` }),
    ...mapIn(name),
  })),
);
const TROUBLES = {
  "roots/typo/app.yaml": kustomization("app", { path: "./typo", dependsOn: [{ name: "databsae" }] }),
  "broken-1/map.yaml": "{",
  "broken-2/map.yaml": "{",
  "stopped/map.yaml": "{",
  "fleet/invalid.yaml": cluster("invalid", { paht: "./roots/invalid" }),
  ...mapIn("flaky", "2"),
  "roots/broken-2/lost.yaml": kustomization("lost", { path: "./nowhere" }),
  "fleet/waved-rollout.yaml": rollout("waved", { soak: "5 minutes" }),
};

async function causeTroubles({ world, ports, push }) {
  await suspend(ports, { cluster: "frozen" }, BY);
  await push("second", {
    "roots/held/app.yaml": kustomization("app", { path: "./held", interval: "an hour" }),
    "held/claim.yaml": claim("data", { namespace: "flux-system" }),
  });
  const { flaky } = world.clusters;
  const { answer } = flaky;
  flaky.answer = (request, ...others) => {
    if (request.method === "PATCH" && request.path.includes("/flaky")) throw new ApiError(403, { message: "not now" });
    return answer.call(flaky, request, ...others);
  };
  await push("third", TROUBLES);
  flaky.answer = answer;
  await retry(ports, { cluster: "flaky" }, BY);
  await suspend(ports, { cluster: "invalid" }, BY);
  await suspend(ports, { cluster: "stopped", unit: "app" }, BY);
  world.remotes.apps.isDown = true;
  world.clusters.down.isDown = true;
  await Promise.all([refreshSources(ports, []), requestDriftCheck(ports, ["down"])]);
  await suspend(ports, { cluster: "down" }, BY);
  await world.clock.sleep(240_000);
  return { world, ports };
}

describe.skipIf(!CHROMIUM)("the dashboard of a fleet in trouble", () => {
  let world, ports, dashboard, page, complaints, close;

  /** The simulated engine works only while somebody waits. */
  async function sleep(delayMs) {
    let isOver = false;
    world.clock.after(delayMs, () => {
      isOver = true;
    });
    await world.clock.run(() => !isOver);
  }

  beforeAll(async () => {
    ({ world, ports } = await play(0, causeTroubles, FLEET, ["a", ...NAMES]));
    const clock = { now: world.clock.now, sleep };
    dashboard = await startDashboard({ ...ports, clock }, { title: "test", who: "ben" });
    ({ page, complaints, close } = await openPage(dashboard.url));
  });
  afterAll(async () => {
    await close();
    await dashboard.stop();
    expect(complaints).toEqual([]);
  });

  const region = (name) => page.getByRole("region", { name, exact: true });
  const link = (name, within = page) => within.getByRole("link", { name, exact: true });
  const button = (name) => page.getByRole("button", { name, exact: true });
  const card = (name) => page.locator(".card", { has: page.getByText(name, { exact: true }) });
  const notice = (hasText) => page.getByRole("status").filter({ hasText }).waitFor();
  const section = (name) => link(name, page.getByRole("navigation").first()).click();
  const openCluster = (name) => section("Fleet").then(() => card(name).click());
  const troubleOn = (name) =>
    region("Needs attention")
      .getByRole("listitem")
      .filter({ has: link(name) });

  it("lists a misspelt dependency, with its file and line", async () => {
    expect(await troubleOn("typo").textContent()).toMatch(/typo\/app\.yaml:\d+.*flux-system\/databsae does not exist/);
  });

  it("keeps units of one name apart that fail in different files", async () => {
    for (const name of ["broken-1", "broken-2"])
      expect(await troubleOn(name).filter({ hasText: "map.yaml" }).textContent()).toContain(
        `build ${name}: ./map.yaml`,
      );
  });

  it("gives each cause that `why` gives, once", async () => {
    await openCluster("broken-2");
    await region("Other causes").waitFor();
    const { failures } = await explain(ports, "broken-2");
    expect(failures).toHaveLength(2);
    const shown = await page.locator(".why").allTextContents();
    expect(shown).toEqual(failures.map(({ fix }) => expect.stringContaining(fix.command)));
    expect(shown[1]).toContain('path "./nowhere" does not exist');
    await section("Fleet");
  });

  it("shows the revision that a suspended cluster has, and how far behind that is", async () => {
    const lag = new RegExp(`${shortOf("first")} ?2 revisions behind ${shortOf("third")}`);
    expect(await card("frozen").textContent()).toMatch(lag);
    await openCluster("frozen");
    expect(await region("Units").textContent()).toMatch(lag);
  });

  it.each([
    ["Unreachable", "down"],
    ["Invalid", "invalid"],
  ])("shows who has suspended a cluster that is %s, and why", async (state, name) => {
    await section("Fleet");
    expect(await card(name).textContent()).toMatch(new RegExp(`${state}.*suspended by ana: a freeze`));
    await openCluster(name);
    await page.locator(".callout", { hasText: "suspended by ana: a freeze" }).waitFor();
  });

  it("says of a cluster whose remote is down that it is not current, and of no other", async () => {
    await section("Fleet");
    await card("a").getByText("Not current").waitFor();
    expect(await page.locator(".card", { hasText: "Not current" }).count()).toBe(1);
    await openCluster("a");
    expect(await region("Not current").textContent()).toContain(world.remotes.apps.url);
  });

  it("keeps a failure in the history that has passed with the same inputs", async () => {
    await openCluster("flaky");
    await link("flux-system/app", region("Units")).click();
    const third = shortOf("third");
    await expect
      .poll(() => region("History").textContent())
      .toMatch(new RegExp(`${third}.*Ready.*${third}.*Failed.*not now`));
  });

  it("does not claim to retry a suspended unit, and offers only to resume it", async () => {
    await openCluster("stopped");
    await button("Retry").click();
    await page.getByRole("dialog").getByRole("textbox").fill("once more");
    await page.keyboard.press("Enter");
    await notice("Passed over 1 suspended unit");
    await link("flux-system/app", region("Units")).click();
    await button("Resume").waitFor();
    expect(await button("Retry").count()).toBe(0);
  });

  it.each([
    ["held", "fairlead approve held"],
    ["stopped", "fairlead resume stopped"],
  ])("names the command that ends the hold on the cluster %s", async (name, command) => {
    await section("Fleet");
    expect(await card(name).textContent()).toContain("Held");
    await openCluster(name);
    await page.getByText(command).first().waitFor();
  });

  it("keeps an invalid spec, its correction and an approval in the history", async () => {
    await openCluster("held");
    await button("Approve").first().click();
    await page.getByRole("dialog").getByRole("button", { name: "Approve" }).click();
    await notice("Approved the deletions");
    await link("flux-system/app", region("Units")).click();
    const rows = `Approved.*by ben.*${shortOf("third")}.*Corrected.*${shortOf("second")}.*Invalid.*interval`;
    await expect.poll(() => region("History").textContent()).toMatch(new RegExp(rows));
  });

  it("shows an invalid Rollout's error, and the cluster that it holds", async () => {
    await section("Rollouts");
    expect(await region("waved in Git").textContent()).toMatch(/waved-rollout\.yaml.*soak.*from 1 cluster/);
    await link("waved: Waiting", region("waved in Git")).waitFor();
  });

  it("stays paused if the second click comes after the button has changed", async () => {
    await section("Rollouts");
    const actions = [];
    page.on("request", (request) => request.method() === "POST" && actions.push(request.postDataJSON()));
    await button("Pause").click();
    await button("Resume").hover();
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    await section("Fleet");
    await card("a").waitFor();
    expect(actions).toMatchObject([{ paused: true }]);
    expect(await ports.records.get(rolloutControls.ref("good"))).toMatchObject({ paused: true });
  });

  it("says that a dead letter's retry has failed, and lists it until one succeeds", async () => {
    await section("Dead letters");
    const row = page.getByRole("row", { name: /cluster\/down/ });
    await row.getByRole("button").click();
    await notice("cluster/down has failed again");
    expect(await listDeadLetters(ports)).toContainEqual(expect.objectContaining({ id: "cluster/down" }));
    world.clusters.down.isDown = false;
    await row.getByRole("button").click();
    await notice("cluster/down has run");
    await row.waitFor({ state: "detached" });
  });
});
