import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { FAIRLEAD_BIN } from "../../infra/demo/up-process.ts";
import { startDashboard } from "../../infra/ui/server.ts";
import { heldListRef } from "../../shared/store/records/held-deletions.ts";
import { fleetSuspensionRef } from "../../shared/store/records/interventions.ts";
import { CHROMIUM, launchBrowser, openPageIn } from "../support/browser.ts";
import { cluster, configMap, deployment, kustomization, yaml } from "../support/manifests.ts";
import { storeFleet } from "../support/stored-fleet.ts";
import { LONG, storeTroubles } from "../support/stored-troubles.ts";
import { useStores } from "../support/stores.ts";
import { useWorld } from "../support/world.ts";

const world = useWorld(["one"], { controllers: false });

const HTML = "<img src=x onerror=alert(1)>";

let browser, page, complaints;
beforeAll(async () => {
  if (CHROMIUM) browser = await launchBrowser();
});
afterAll(() => browser?.close());

const link = (name, within = page) => within.getByRole("link", { name, exact: true });
const region = (name) => page.getByRole("region", { name, exact: true });
const textOf = (locator) => expect.poll(() => locator.textContent(), { interval: 100 });
const rowsOf = (name) => expect.poll(() => region(name).locator("tbody tr").allTextContents(), { interval: 100 });
const heading = (name) => page.getByRole("heading", { name, exact: true, level: 1 }).waitFor();
const state = (name) => page.locator(".heading .state", { hasText: name }).waitFor();
const visit = (path) => page.evaluate((hash) => location.assign(hash), `#/${path}`);
const unitPath = (cluster, name) => `clusters/${cluster}/Kustomization/flux-system/${name}`;

async function answer(why) {
  await page.getByRole("textbox").fill(why);
  await page.keyboard.press("Enter");
}

async function act(key, why) {
  await page.locator(`[aria-keyshortcuts=${key}][aria-disabled=false]`).waitFor();
  await page.keyboard.press(key);
  await answer(why);
}

describe.skipIf(!CHROMIUM)("on a stored fleet", () => {
  const stores = useStores();
  const RELEASE = "HelmRelease/shop/cart";
  const sockets = [];
  const hanging = createServer((socket) => sockets.push(socket.on("error", () => {})));
  let dashboard, close, charts;

  beforeAll(async () => {
    await storeFleet(stores.ports, 24);
    ({ charts } = await storeTroubles(stores.ports));
    await once(hanging.listen(0, "127.0.0.1"), "listening");
    const kubeconfig = join(world.directory, "hanging.kubeconfig");
    const clusters = [{ name: "silent", cluster: { server: `http://127.0.0.1:${hanging.address().port}` } }];
    const contexts = [{ name: "canary-eu-000", context: { cluster: "silent" } }];
    await writeFile(kubeconfig, JSON.stringify({ clusters, contexts }));
    dashboard = await startDashboard(stores.ports, { title: "test", who: "ana", kubeconfig });
    const place = { timezoneId: "Asia/Tokyo", locale: "en-GB" };
    ({ page, complaints, close } = await openPageIn(browser, dashboard.url, place));
    await heading("Fleet");
  });
  afterAll(async () => {
    await close();
    await dashboard.stop();
    hanging.close();
    for (const socket of sockets) socket.destroy();
    expect(complaints).toEqual([]);
  });

  it("shows a unit while its cluster hangs, and says why another cannot be read", async () => {
    await visit(`clusters/canary-eu-000/${RELEASE}`);
    await expect.poll(() => sockets.length).toBeGreaterThan(0);
    await textOf(region("Objects")).toMatch(/Asking the cluster.*Deploymentshopcart/);
    await visit(`clusters/canary-us-001/${RELEASE}`);
    await page.getByText(/cannot be read from this machine: the kubeconfig has no context "canary-us-001"/).waitFor();
    await textOf(region("Objects")).toContain("Deploymentshopcart");
  });

  it("shows which version of an app each cluster runs", async () => {
    await page.keyboard.press("5");
    await link("shop/cart").click();
    await rowsOf("Versions").toEqual([
      expect.stringMatching(/^cart 2\.1\.0.*1 Failed.*1 Unreachable.*18 Ready/),
      expect.stringMatching(/^cart 2\.0\.3.*4 Ready/),
    ]);
    await region("Clusters").getByRole("searchbox").fill("2.0.3");
    await rowsOf("Clusters").toEqual(Array(4).fill(expect.stringMatching(/^edge-.*cart 2\.0\.3/)));
  });

  it("says which clusters and units use a mirror, with links", async () => {
    await link("Mirrors").click();
    const row = page.getByRole("row", { name: /charts\.example\.com.*long/ });
    await link("shop/cart", row).waitFor();
    await link("canary-eu-000", row).waitFor();
    await link("21 more clusters", row).click();
    await rowsOf("Clusters").toHaveLength(24);
    await link("shop/cart", page.getByRole("row", { name: /edge-ap-023/ })).click();
    await heading("cart");
    expect(page.url()).toContain(`clusters/edge-ap-023/${RELEASE}`);
  });

  it("approves on the page of the unit that is held", async () => {
    await visit(unitPath("prod-ap-008", "monitoring"));
    await textOf(region("Held deletions")).toContain("its volume's data");
    await page.keyboard.press("a");
    await page.getByRole("dialog").getByRole("button", { name: "Approve" }).click();
    await page.getByRole("status").getByText("Approved").waitFor();
    expect(await stores.ports.records.get(heldListRef("prod-ap-008"))).toMatchObject({ approved: true });
  });

  it.each([380, 640, 900])("wraps long texts and hides no column at %d px", async (width) => {
    await page.setViewportSize({ width, height: 760 });
    onTestFinished(() => page.setViewportSize({ width: 1280, height: 760 }));
    const findCut = () =>
      [...document.querySelectorAll("html, .rows, td, td .message, .callout, .card, .panel")]
        .filter(
          (box) =>
            box.scrollWidth > box.clientWidth + 1 || (box.matches("td *") && box.scrollHeight > box.clientHeight + 1),
        )
        .map((box) => box.outerHTML.slice(0, 200));
    const pages = {
      "": LONG.label,
      "clusters/canary-eu-000": LONG.label,
      [`clusters/canary-eu-000/${RELEASE}`]: LONG.earlier,
      rollouts: "Can be promoted",
      mirrors: LONG.url,
      [`mirrors/${charts}`]: LONG.url,
      "dead-letters": "ETIMEDOUT",
      apps: "cart 2.1.0",
      [`apps/${RELEASE}`]: "cart 2.0.3",
    };
    for (const [path, text] of Object.entries(pages)) {
      await visit(path);
      await page.getByText(text).first().waitFor();
      expect(await page.evaluate(findCut), path).toEqual([]);
    }
  });

  it("opens what was filtered with Enter, and keeps each filter over Esc", async () => {
    const filter = async (text) => {
      await page.keyboard.press("/");
      await page.keyboard.type(text);
    };
    await visit("");
    await heading("Fleet");
    await filter("us-004");
    await page.keyboard.press("Escape");
    await page.keyboard.press("/");
    await page.keyboard.press("Enter");
    await heading("prod-us-004");
    await filter("ingress");
    await page.keyboard.press("Enter");
    await heading("ingress");
    for (const [title, text] of Object.entries({ "prod-us-004": "ingress", Fleet: "us-004" })) {
      await page.keyboard.press("Escape");
      await heading(title);
      expect(await page.getByRole("searchbox").inputValue()).toBe(text);
    }
  });

  it("starts each page at its top", async () => {
    await page.setViewportSize({ width: 380, height: 400 });
    onTestFinished(() => page.setViewportSize({ width: 1280, height: 760 }));
    await visit("");
    await page.locator(".card", { hasText: "prod-us-004" }).scrollIntoViewIfNeeded();
    expect(await page.evaluate(() => scrollY)).toBeGreaterThan(0);
    await page.locator(".card", { hasText: "prod-us-004" }).click();
    await heading("prod-us-004");
    expect(await page.evaluate(() => scrollY)).toBe(0);
  });

  it("shows times in the viewer's zone, also within a message", async () => {
    await visit(`clusters/canary-eu-000/${RELEASE}`);
    await textOf(region("History")).toMatch(/2 Mar\D+08:30:00.*since 2 Mar\D+08:00:00/);
  });

  it("keeps a reason that was refused", async () => {
    const reason = "a freeze ".repeat(40);
    await visit("");
    await heading("Fleet");
    await act("p", reason);
    await page.getByRole("dialog").getByRole("alert").getByText("may have 300 characters").waitFor();
    expect(await page.getByRole("textbox").inputValue()).toBe(reason);
    await answer("a freeze");
    await page.getByRole("status").getByText("Suspended").waitFor();
    expect(await stores.ports.records.get(fleetSuspensionRef)).toMatchObject({ why: "a freeze" });
  });

  it("lets no old link lock out the tabs that work", async () => {
    const other = await page.context().newPage();
    await other.goto(new URL("/?token=of-an-earlier-start", dashboard.url).href);
    await other.getByRole("heading", { name: "Fleet" }).waitFor();
    await other.close();
    await page.reload();
    await heading("Fleet");
    expect(await page.locator(".card").count()).toBe(24);
  });

  it("marks the page as old while answers hang, and no longer once they come", async () => {
    const hang = Promise.withResolvers();
    await page.route("**/api/fleet", (route) => hang.promise.then(() => route.continue()));
    await textOf(page.getByRole("alert")).toMatch(/late.*out of date/);
    hang.resolve();
    await page.getByRole("alert").waitFor({ state: "detached" });
    await page.unrouteAll({ behavior: "wait" });
  });
});

const PASSPHRASE = "correct horse battery staple";
const SECRET_TAG = "tag-from-a-secret";

/** Stands in for the controllers and the kubelet: a Pod of the Deployment that is not running, and an event about it. */
async function crashPod(name, image, reason, message) {
  const { request } = world.clusters.get("one");
  const post = async (plural, body) =>
    expect(await request("POST", `/api/v1/namespaces/default/${plural}`, body)).toMatchObject({ status: 201 });
  const [owner, pod] = [`${name}-5d9c`, `${name}-5d9c-x7k2p`];
  const ownerReferences = [{ apiVersion: "apps/v1", kind: "ReplicaSet", name: owner, uid: "1" }];
  await post("pods", {
    metadata: { name: pod, labels: { app: name }, ownerReferences },
    spec: { containers: [{ name: "web", image }] },
  });
  const container = {
    name: "web",
    image,
    imageID: "",
    ready: false,
    restartCount: 4,
    state: { waiting: { reason } },
    lastState: { terminated: { reason: "Error", exitCode: 3, message: PASSPHRASE } },
  };
  const patch = JSON.stringify({ status: { containerStatuses: [container] } });
  await world.kubectl("one", "patch", "pod", pod, "--subresource=status", "--patch", patch);
  const involvedObject = { kind: "Pod", namespace: "default", name: pod };
  await post("events", { metadata: { name: pod }, involvedObject, type: "Warning", reason: "BackOff", message });
}

async function showLiveObjects(answers) {
  await crashPod("web", "web:0", "CrashLoopBackOff", "Back-off restarting failed container");
  await crashPod("vault", `vault:${SECRET_TAG}`, "ImagePullBackOff", `cannot sign in with ${PASSPHRASE}`);
  await visit(unitPath("one", "app"));
  await rowsOf("Objects").toEqual([
    expect.stringMatching(/^Deployment.*Progressing/),
    expect.stringMatching(/^ConfigMap.*Ready/),
  ]);
  await rowsOf("Pods").toEqual([expect.stringMatching(/^web-5d9c.*container web keeps crashing .* with exit code 3/)]);
  await rowsOf("Events").toEqual([expect.stringContaining("Back-off restarting failed container")]);
  await link("Across the fleet").click();
  await rowsOf("Clusters").toEqual([expect.stringMatching(/^one.*main@sha1:.*web:0web:1$/)]);

  await visit(unitPath("one", "vault"));
  await rowsOf("Pods").toEqual([expect.stringMatching(/cannot pull vault:\*\*\* .*vault:\*\*\*$/)]);
  await rowsOf("Events").toEqual([expect.stringContaining("BackOff")]);
  await link("Across the fleet").click();
  await rowsOf("Clusters").toEqual([expect.stringMatching(/vault:\*\*\*$/)]);
  const told = (await Promise.all(answers)).join();
  expect(told).toContain("vault:***");
  for (const secret of [PASSPHRASE, SECRET_TAG]) expect(told).not.toContain(secret);
}

async function rollBackAndUnpin(pipeline) {
  const size = () => expect.poll(async () => (await world.configMap("one", "settings")).data.size);
  await visit(unitPath("one", "database"));
  await pipeline.push({ "database/settings.yaml": yaml(configMap("settings", { size: "large" })) });
  await size().toBe("large");
  await region("History").getByRole("button", { name: "Roll back" }).first().click();
  await answer("too large");
  await size().toBe("small");
  await region("History").getByRole("button", { name: "Unpin" }).click();
  await answer("it fits now");
  await size().toBe("large");
}

async function outliveRuntime(pipeline) {
  await pipeline.up.stop();
  await textOf(page.getByRole("alert")).toMatch(/fairlead up is not running.*out of date/);
  await pipeline.start();
  await page.getByRole("alert").waitFor({ state: "detached" });
  await act("p", "after the restart");
  await state("Suspended");
}

it.skipIf(!CHROMIUM)(
  "leads from a failure to its fix, shows what runs, rolls back, and outlives a restart",
  async () => {
    const literals = [`--from-literal=TAG=${SECRET_TAG}`, `--from-literal=PASSWORD=${PASSPHRASE}`];
    await world.kubectl("one", "create", "namespace", "flux-system");
    await world.kubectl("one", "create", "secret", "generic", "vault", "--namespace=flux-system", ...literals);
    const pipeline = await world.pipeline({
      "fleet/one.yaml": yaml(cluster("one", { path: "./root" })),
      "root/units.yaml": yaml(
        kustomization("database"),
        kustomization("app", { dependsOn: [{ name: "database" }] }),
        kustomization("vault", { postBuild: { substituteFrom: [{ kind: "Secret", name: "vault" }] } }),
      ),
      "database/settings.yaml": yaml(configMap("settings", { [HTML]: "a key that the API server refuses" })),
      "app/web.yaml": yaml(configMap("web"), deployment("web")),
      "vault/vault.yaml": yaml(deployment("vault", `vault:\${TAG}`)),
    });
    const ui = spawn(process.execPath, [FAIRLEAD_BIN, "ui", "--data", pipeline.data]);
    onTestFinished(() => void ui.kill());
    ({ page, complaints } = await openPageIn(browser, String(await once(ui.stdout, "data")).trim()));
    const answers = [];
    page.on("requestfinished", (request) =>
      answers.push(
        request
          .response()
          .then((response) => response.text())
          .catch(String),
      ),
    );

    await page.locator(".card.Failed").waitFor();
    await page.keyboard.press("j");
    await page.keyboard.press("Enter");
    await link("app: Waiting").click();
    await state("Waiting");
    await page.getByRole("region", { name: "First cause" }).getByText("Kustomization flux-system/database").waitFor();
    await page.keyboard.press("c");
    await state("Failed");
    await expect.poll(() => page.getByRole("region", { name: "Message" }).textContent()).toContain(HTML);
    expect(await page.locator("main img").count()).toBe(0);

    await act("r", "once more");
    await page.getByRole("status").getByText("Retrying Kustomization/flux-system/database on one").waitFor();

    const fix = await pipeline.push({ "database/settings.yaml": yaml(configMap("settings", { size: "small" })) });
    await state("Ready");
    await expect.poll(() => page.getByRole("region", { name: "Details" }).textContent()).toContain(fix.slice(0, 8));
    await expect
      .poll(() => page.getByRole("region", { name: "Objects" }).textContent())
      .toContain("ConfigMapdefaultsettingsapplied");
    await page
      .getByRole("region", { name: "History" })
      .getByRole("row", { name: /Failed.*onerror/ })
      .first()
      .waitFor();
    await act("p", "a restore");
    await state("Suspended");
    await act("p", "it is done");
    await state("Ready");
    await page.keyboard.press("Escape");
    await link("app: Ready").waitFor();

    await world.kubectl("one", "delete", "configmap", "web");
    await page.keyboard.press("s");
    await expect.poll(() => world.configMap("one", "web")).toBeDefined();
    await page.keyboard.press("Escape");
    await page.getByText("Nothing needs you.").waitFor();

    await showLiveObjects(answers);
    await rollBackAndUnpin(pipeline);
    await outliveRuntime(pipeline);

    ui.kill();
    expect(await once(ui, "exit")).toEqual([0, null]);
    await textOf(page.getByRole("alert")).toMatch(/does not answer.*out of date/);
    expect(complaints).toEqual([]);
  },
);
