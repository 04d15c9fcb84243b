// Two people, several tabs, and links that travel.

import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import {
  button,
  card,
  doubleClick,
  expect,
  expectAccessible,
  goToFragment,
  lane,
  reading,
  test,
} from "./support/fixtures";
import { APP, LIGHT, udidOf, type Report } from "./support/rig";

test("a watcher is told whose recording it is, and is asked first", async ({
  page,
  rig,
  browser,
}) => {
  await rig.start("ios=16.4");
  await rig.perfowl("intent", "--screenshots", "off");
  await page.goto(`${rig.address}#/?app=${APP}`);
  await page.getByLabel("Your name").fill("Lab 4");
  await doubleClick(button(page, "Start recording"));
  await expect(page.locator(".heading")).toContainText("Started by Lab 4 (workbench)");

  await test.step("the owner's presses act once, and a refused name is kept", async () => {
    await doubleClick(button(page, "Mark"));
    await expect(lane(page, "Scenes").getByTitle("Marker 1")).toHaveCount(1);
    for (let repeat = 0; repeat < 4; repeat++) await page.keyboard.down("m");
    await page.keyboard.up("m");
    await expect(lane(page, "Scenes").getByTitle("Marker 2")).toHaveCount(1);
    const name = page.getByLabel("Marker's name");
    await name.fill("x".repeat(300));
    await name.press("Enter");
    await expect(page.getByRole("alert")).toContainText("256 bytes");
    await expect(name).toHaveValue("x".repeat(300));
    await name.fill("feed");
    await expect(page.getByRole("alert")).toHaveCount(0);
    for (let repeat = 0; repeat < 4; repeat++) await page.keyboard.down("Enter");
    await page.keyboard.up("Enter");
    await expect(page.getByRole("group", { name: "Scenes" }).getByTitle("feed")).toBeAttached();
  });

  const watcher = await browser.newPage();
  await watcher.goto(rig.address);
  await expect(card(watcher, "Phone")).toContainText("Held by Lab 4 (workbench)");
  await watcher.getByRole("link", { name: "Watch the capture" }).click();
  const question = watcher.getByRole("dialog");
  for (const action of ["Mark", "Stop"]) {
    await doubleClick(button(watcher, action));
    await expect(question).toContainText("Lab 4 (workbench) started it");
    await button(question, "Leave it").click();
  }
  expect((await rig.perfowl<Report>("report", "last")).status).toBe("recording");
  await button(watcher, "Stop").click();
  await expectAccessible(watcher);
  await button(question, "Stop it").click();
  await expect(page.getByRole("tab", { name: "Timeline" })).toBeVisible();
  await watcher.close();

  const { scenes } = await rig.perfowl<Report>("report", "last");
  expect(scenes.map(({ name }) => name)).toEqual(["Marker 1", "Marker 2", "feed"]);
});

test("with seven pages open, the last is live and its Stop works", async ({ page, rig }) => {
  await rig.start("ios=16.4");
  const id = await rig.record(...LIGHT);
  for (let count = 0; count < 6; count++) {
    const other = await page.context().newPage();
    await other.goto(`${rig.address}#/?device=${udidOf(1)}`);
    await expect(card(other, "Phone")).toContainText("Recording");
  }
  await page.goto(`${rig.address}#/session/${id}`);
  await expect(reading(page, "cpu")).toBeVisible();
  const clock = page.getByRole("timer");
  await expect(clock).not.toHaveText((await clock.textContent())!);
  await button(page, "Stop").click();
  await button(page, "Stop it").click();
  await expect(page.getByRole("tab", { name: "Timeline" })).toBeVisible();
});

test("a link opens from a ticket, and outlasts `perfowl ui`", async ({ page, rig, browser }) => {
  await rig.start("ios=16.4");
  await page.goto(`${rig.address}#/session/${await rig.record(...LIGHT)}`);
  await button(page, "Share").click();
  await expect(card(page, "Link")).toContainText("for you only");
  const link = await page.getByRole("textbox", { name: "Link" }).inputValue();
  expect(link).not.toContain("token");

  // To a browser, localhost and 127.0.0.1 are different sites.
  const tickets = createServer((_, response) =>
    response.setHeader("Content-Type", "text/html").end(`<a href="${link}">The hitch</a>`),
  ).listen(0, "127.0.0.1");
  await once(tickets, "listening");
  await page.goto(`http://localhost:${(tickets.address() as AddressInfo).port}/`);
  tickets.close();
  await page.getByRole("link").click();
  await expect(reading(page, "cpu")).toBeVisible();

  const stranger = await browser.newPage();
  expect((await stranger.goto(link))!.status()).toBe(403);
  await expect(stranger.getByText("Ask them to press Share")).toBeVisible();
  await stranger.close();

  await rig.stopUi();
  await expect(page.getByRole("alert")).toContainText("Run perfowl ui again");
  await expect(page.locator(".ruler")).toContainText("As of");
  await rig.startUi();
  await expect(page.getByRole("alert")).toContainText("has restarted");
  await (await page.context().newPage()).goto(rig.address);
  await page.bringToFront();
  await expect(page.getByRole("alert")).toHaveCount(0);
  await expect(page.locator(".ruler")).toContainText("Latest");
});

test("another site may link to the page, and do nothing else", async ({ rig, request }) => {
  await rig.start("ios=16.4");
  await request.get(rig.address);
  const { origin } = new URL(rig.address);
  const statusOf = async (method: string, path: string, site: string, destination: string) => {
    const headers = { "Sec-Fetch-Site": site, "Sec-Fetch-Dest": destination };
    return (await request.fetch(origin + path, { method, headers })).status();
  };
  expect(await statusOf("GET", "/about", "same-origin", "empty")).toBe(200);
  expect(await statusOf("GET", "/screenshot?time_s=nan", "same-origin", "image")).toBe(400);
  expect(await statusOf("GET", "/screenshot?time_s=1", "same-origin", "image")).toBe(404);
  for (const site of ["cross-site", "same-site"]) {
    expect(await statusOf("GET", "/", site, "document")).toBe(200);
    expect(await statusOf("GET", "/", site, "iframe")).toBe(403);
    expect(await statusOf("GET", "/about", site, "document")).toBe(403);
    expect(await statusOf("GET", "/screenshot?time_s=1", site, "image")).toBe(403);
    expect(await statusOf("POST", "/import", site, "document")).toBe(403);
  }
});

test("a second `perfowl ui` for one daemon takes another port", async ({ rig, request }) => {
  await rig.start("ios=16.4");
  const second = rig.run("perfowl", "ui", "--no-open");
  try {
    const address = await second.readLine();
    expect(new URL(address).port).not.toBe(new URL(rig.address).port);
    await expect(await request.get(address)).toBeOK();
  } finally {
    await second.kill();
  }
});

test("with a daemon on TCP, the link works in a colleague's own workbench", async ({
  page,
  rig,
  browser,
}) => {
  await rig.useTcp();
  await rig.start("ios=16.4");
  await page.goto(`${rig.address}#/session/${await rig.record(...LIGHT)}?tracks=memory`);
  await button(page, "Share").click();
  const link = await page.getByRole("textbox", { name: "Link" }).inputValue();
  const command = await page.getByRole("textbox", { name: "Command" }).inputValue();
  await expectAccessible(page);

  // Here the colleague has the same machine, so the owner makes way.
  await rig.stopUi();
  await rig.startUi(...command.split(" ").slice(2));
  const colleague = await browser.newPage();
  await colleague.goto(rig.address);
  await goToFragment(colleague, link);
  await expect(reading(colleague, "memory")).toBeVisible();
  await expect(colleague.locator(".track")).toHaveCount(1);
  await colleague.close();
});
