import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { startDashboard } from "../../../infra/ui/server.ts";
import { syncRequestRef } from "../../../shared/store/records/cluster.ts";
import { heldListRef } from "../../../shared/store/records/held-deletions.ts";
import { fleetSuspensionRef } from "../../../shared/store/records/interventions.ts";
import { rolloutControls } from "../../../shared/store/records/rollouts.ts";
import { CHROMIUM, openPage } from "../../support/browser.ts";
import { HTML_ERROR, storeFleet } from "../../support/stored-fleet.ts";
import { useStores } from "../../support/stores.ts";

const stores = useStores();
const read = async (ref) => (await stores.ports.records.read(ref))?.value;
const start = (port) => startDashboard(stores.ports, { title: "test", who: "ana", port });
let dashboard;

beforeAll(async () => {
  await storeFleet(stores.ports, 40);
  dashboard = await start();
});
afterAll(() => dashboard.stop());

async function call(path, headers, body) {
  const url = new URL(dashboard.url);
  const authorization = `Bearer ${url.searchParams.get("token")}`;
  const options = { method: body ? "POST" : "GET", headers: { authorization, ...headers } };
  const [response] = await once(request(new URL(path, url), options).end(body), "response");
  return { status: response.statusCode, body: await text(response) };
}

it.each([
  { name: "another host", headers: { host: "rebound.example.com" }, status: 403 },
  { name: "another origin", headers: { origin: "https://example.com" }, status: 403 },
  { name: "another port's page", headers: { origin: "http://127.0.0.1:1" }, status: 403 },
  { name: "a sandboxed page", headers: { origin: "null" }, status: 403 },
  { name: "no token", headers: { authorization: "" }, status: 401 },
  { name: "a wrong token", headers: { authorization: "Bearer guess" }, status: 401 },
])("neither tells nor does anything for $name", async ({ headers, status }) => {
  expect(await call("/api/fleet", headers)).toMatchObject({ status });
  expect(await call("/api/actions", headers, '{"action":"sync"}')).toMatchObject({ status });
  expect(await read(syncRequestRef("canary-eu-000"))).toBeUndefined();
});

it.each([
  ["{", "must be JSON"],
  ['{"action":"sync","clusters":["a"]}', "clusters"],
  ['{"action":"sync","cluster":"nowhere"}', "has no cluster"],
  ['{"action":"suspend","why":" "}', "give a reason"],
  ['{"action":"approve","cluster":"prod-ap-008","id":"outdated"}', "not outdated"],
])("says what is wrong with the action %s", async (action, reason) => {
  expect(await call("/api/actions", {}, action)).toEqual({ status: 400, body: expect.stringContaining(reason) });
});

it("says that a port is taken", async () => {
  await expect(start(Number(new URL(dashboard.url).port))).rejects.toThrow("choose another with --port");
});

describe.skipIf(!CHROMIUM)("in a browser", () => {
  let page, complaints, close;
  beforeAll(async () => {
    ({ page, complaints, close } = await openPage(dashboard.url));
  });
  afterAll(() => close());
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  const button = (name, within = page) => within.getByRole("button", { name, exact: true });
  const notice = (hasText) => page.getByRole("status").filter({ hasText }).waitFor();

  it("shows a large fleet as tiles, and one failure on many clusters once", async () => {
    await expect.poll(() => page.locator(".tile").count()).toBe(40);
    expect(page.url()).not.toContain("token");
    expect(await page.getByRole("listitem").filter({ hasText: "checkout" }).allTextContents()).toEqual([
      expect.stringContaining("2 clusters"),
    ]);
    await page.getByText(HTML_ERROR).waitFor();
    await press("j", "l", "ArrowRight");
    await expect.poll(() => page.locator(".peek strong").textContent()).toBe("canary-eu-003");
  });

  it("switches the theme, and remembers it", async () => {
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await background();
    await press("t");
    await page.reload();
    await page.locator(".tiles").first().waitFor();
    expect(await background()).not.toBe(light);
  });

  it("filters, and approves held deletions, by keyboard", async () => {
    await press("/");
    await page.keyboard.type("env=prod approval");
    await expect.poll(() => page.locator(".card").count()).toBe(1);
    await press("Enter", "Enter");
    await page.getByText("its volume's data").waitFor();
    await press("a");
    await page.getByRole("dialog", { name: "Delete 1 object from prod-ap-008?" }).waitFor();
    expect(await read(heldListRef("prod-ap-008"))).toMatchObject({ approved: false });
    await press("Tab", "Enter");
    await notice("Approved");
    expect(await read(heldListRef("prod-ap-008"))).toMatchObject({ approved: true });
  });

  it("suspends and resumes the fleet, with who and why", async () => {
    await press("1");
    await page.getByRole("heading", { name: "Fleet" }).waitFor();
    await press("p");
    await page.getByRole("textbox").fill("a freeze");
    await press("Enter");
    await page.getByText("The fleet is suspended by ana: a freeze").waitFor();
    await button("Resume").click();
    await page.getByRole("textbox").fill("a thaw");
    await press("Enter");
    await button("Suspend").waitFor();
    expect(await read(fleetSuspensionRef)).toBeUndefined();
  });

  it("promotes a wave and pauses a rollout", async () => {
    await press("2");
    await button("Promote").click();
    await page.getByRole("dialog").getByText("main@sha1:e52b8a13").waitFor();
    await button("Promote", page.getByRole("dialog")).click();
    await notice("Promoted main@sha1:e52b8a13 to wave edge");
    await button("Pause").click();
    await button("Resume").waitFor();
    expect(await read(rolloutControls.ref("default"))).toMatchObject({ paused: true, grants: [{ wave: "edge" }] });
  });

  it("shows a failing mirror, and retries a dead letter", async () => {
    await press("3");
    await page.getByRole("row", { name: /Failed.*answered 503/ }).waitFor();
    await press("4");
    await button("Retry").click();
    await expect.poll(() => stores.ports.keys.get("cluster/prod-eu-009")).toMatchObject({ dueAt: 0 });
    await notice("has not ended");
    expect(complaints).toEqual([]);
  });
});
