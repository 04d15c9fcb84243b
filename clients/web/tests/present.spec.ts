// What the page shows is true now, whatever has happened elsewhere.

import type { Page } from "@playwright/test";
import {
  button,
  card,
  expect,
  expectAccessible,
  pointAt,
  reading,
  setHidden,
  test,
} from "./support/fixtures";
import { APP, LIGHT, udidOf, type Report } from "./support/rig";

const phoneRow = (page: Page, phone: number) => page.locator(`label[title="${udidOf(phone)}"]`);

test("the intent follows other clients, and Start records what is shown", async ({ page, rig }) => {
  await rig.start("ios=16.4");
  await page.goto(`${rig.address}#/?app=${APP}`);
  await button(page, "Prepare").click();
  const sources = page.getByRole("group", { name: "Preparation" });
  await expect(sources).toContainText("screenshots");

  await rig.perfowl("intent", "--screenshots", "off", "--exclude", "battery");
  await expect(page.getByRole("radio", { name: "Off", exact: true })).toBeChecked();
  await expect(page.getByRole("checkbox", { name: "Battery" })).not.toBeChecked();
  await expect(sources).not.toContainText("screenshots");
  await expect(sources).toContainText("held for you");

  // A change that the page has not heard of yet.
  await new Promise((held) => void page.route("**/GetIntent", held));
  await rig.perfowl("intent", "--reset");
  await button(page, "Start recording").click();
  await expect(button(page, "Stop")).toBeVisible();
  const { plan } = await rig.perfowl<Report>("report", "last");
  expect(plan.screenshots).toBe("off");
  expect(plan.requested).toContain("ios.process.cpu");
  expect(plan.requested.filter((id) => id.includes("battery"))).toEqual([]);
});

test("an unplugged phone stays chosen, and no other is recorded", async ({ page, rig }) => {
  await rig.start("ios=16.4", "ios=16.4");
  await page.goto(`${rig.address}#/?app=${APP}`);
  await expect(card(page, "Recording")).toContainText("on Simulated iPhone …0001");

  await rig.tellPhone(1, "unplug");
  await expect(page.getByRole("alert")).toContainText("…0001, is not connected");
  await expect(phoneRow(page, 2).getByRole("radio")).not.toBeChecked();
  await expect(button(page, "Start recording")).toBeDisabled();

  await rig.tellPhone(1, "plug");
  await expect(phoneRow(page, 1).getByRole("radio")).toBeChecked();
  await expect(button(page, "Start recording")).toBeEnabled();
});

test("each phone says why it cannot be recorded, until that is mended", async ({ page, rig }) => {
  const unwell = ["ios=16.4,developer_mode=off", "ios=16.4,image=none", "ios=17.2", "ios=29.0"];
  await rig.start(...unwell, "ios=16.4,trust=no", "ios=16.4");
  await page.goto(`${rig.address}#/?app=${APP}`);
  const states = ["Developer Mode off", "No image", "No tunnel", "Unknown iOS", "Not trusted"];
  for (const [index, state] of [...states, "Ready"].entries()) {
    await expect(phoneRow(page, index + 1)).toContainText(state);
  }
  await expectAccessible(page);

  await button(page, "Start recording").click();
  await expect(button(page, "Start recording")).toBeEnabled();
  await rig.tellPhone(1, "developer-mode on");
  await page.evaluate(() => dispatchEvent(new Event("focus")));
  await expect(phoneRow(page, 1)).toContainText("Ready");
  await expect(page.getByRole("alert")).toHaveCount(0);

  for (const phone of [2, 3, 4]) {
    await phoneRow(page, phone).click();
    await expect(phoneRow(page, phone).getByRole("radio")).toBeChecked();
    await expect(page.getByRole("alert")).not.toContainText("--");
  }
  await page.getByRole("checkbox", { name: "nearest known iOS" }).check();
  await button(page, "Prepare").click();
  await expect(button(page, "Release the phone")).toBeVisible();

  // Only the user asks a phone to pair.
  const asksToPair = () =>
    rig.truth<{ selector: string }>("call").some(({ selector }) => selector === "Pair");
  expect(asksToPair()).toBe(false);
  await phoneRow(page, 5).click();
  await button(page, "Pair").click();
  await expect(page.getByRole("dialog")).toContainText("Tap Trust on the phone");
  await expect.poll(asksToPair).toBe(true);
  await rig.tellPhone(5, "trust");
  await expect(page.getByRole("row", { name: /^Passed trust/ })).toBeVisible();
  await button(page, "Close").click();
  await expect(phoneRow(page, 5)).toContainText("Ready");
  await expect(card(page, "App")).toContainText(APP);
});

test("a hold that has ended is no longer shown", async ({ page, rig }) => {
  await rig.start("ios=16.4");
  await page.goto(`${rig.address}#/?app=${APP}`);
  await button(page, "Prepare").click();
  await expect(button(page, "Release the phone")).toBeVisible();

  // A restart ends the lease as five idle minutes would, and a hidden tab does not see it happen.
  await setHidden(page, true);
  await rig.killDaemon();
  await rig.startDaemon();
  const id = await rig.record(...LIGHT);
  await setHidden(page, false);
  await expect(card(page, "Recording")).toContainText(/held by .*\(pid \d+\)/);
  await expect(button(page, "Release the phone")).toHaveCount(0);
  await expect(button(page, "Start recording")).toBeDisabled();

  await rig.perfowl("stop", id);
  await expect(button(page, "Start recording")).toBeEnabled();
  await expect(page.getByText(/held by/i)).toHaveCount(0);
});

test("a refused launch is said, until the app is opened", async ({ page, rig }) => {
  await rig.start("ios=16.4,quirk=refuse-launch,app=stopped");
  await page.goto(`${rig.address}#/?app=${APP}`);
  await button(page, "Start recording").click();
  await expect(page.getByRole("alert")).toContainText("refused to launch the app");
  await expect(page.locator(".heading")).toContainText("Launch refused");

  await rig.tellPhones("launch");
  await expect(page.locator(".heading")).toContainText("Recording");
  await expect(page.getByRole("alert")).toHaveCount(0);
  await button(page, "Stop").click();
  await expect(page.getByRole("alert")).toContainText("would not launch the app");
});

test("what came while the tab was hidden or paused can be reached", async ({ page, rig }) => {
  await rig.start("ios=16.4");
  const id = await rig.record("--only", "cpu,memory", "--screenshots", "preview");
  await page.goto(`${rig.address}#/session/${id}?tracks=cpu`);
  const screen = card(page, "Screen").getByRole("img");
  const shownTime = async () => Number(/[\d.]+/.exec((await screen.getAttribute("alt"))!));
  const left = await shownTime();

  await setHidden(page, true);
  await rig.samples(5, "screenshots");
  await setHidden(page, false);
  await expect.poll(shownTime).toBeGreaterThan(left + 4);
  const back = await shownTime();
  await page.keyboard.press("p");
  await expect(page.locator(".ruler")).toContainText("As of");
  await pointAt(page, "cpu", (left + back) / 2);
  await expect
    .poll(async () => Math.abs((await shownTime()) - (left + back) / 2))
    .toBeLessThan(1.5);

  await button(page, "Tracks").click();
  await page.getByRole("checkbox", { name: "Memory", exact: true }).check();
  await expect(reading(page, "memory")).toHaveText(/^1\d\d MiB$/);
});
