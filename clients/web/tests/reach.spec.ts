// Getting to a phone: over Wi-Fi, and through its queue.

import type { Page } from "@playwright/test";
import {
  button,
  card,
  expect,
  expectAccessible,
  expectNothingCutOff,
  reading,
  test,
} from "./support/fixtures";
import { APP, LIGHT, type Report } from "./support/rig";

test("from the cable to Wi-Fi, and back", async ({ page, rig }) => {
  await rig.start("ios=18.2,wifi=0");
  await page.goto(`${rig.address}#/?app=${APP}`);
  await expect(card(page, "Phone")).toContainText("USB · own tunnel");
  await expect(page.getByRole("group", { name: "Connection" })).toHaveCount(0);

  await button(page, "Set up Wi-Fi").click();
  const walk = page.getByRole("dialog");
  const stepsDone = walk.locator('[data-done="true"]');
  await expect(stepsDone).toHaveCount(1);
  await expectAccessible(page);
  await page.getByLabel("The phone's address").fill("no port");
  await button(walk, "Turn on Wi-Fi").click();
  await expect(walk.getByRole("alert")).toContainText("HOST:PORT");
  const { port } = rig.truth<{ port: number }>("wifi")[0]!;
  await page.getByLabel("The phone's address").fill(`127.0.0.1:${port}`);
  await button(walk, "Turn on Wi-Fi").click();
  await expect(stepsDone).toHaveCount(3);
  await expect(walk).toContainText(`Will look for the phone at 127.0.0.1:${port}`);
  await rig.tellPhones("unplug");
  await expect(stepsDone).toHaveCount(4);
  await rig.tellPhones("plug");
  await button(walk, "Close").click();

  // With both ways open, the cable is the default, and Start takes the one that is shown.
  await expect(card(page, "Phone")).toContainText("USB and Wi-Fi");
  await expect(page.getByRole("radio", { name: "USB", exact: true })).toBeChecked();
  await page.getByRole("radio", { name: "Wi-Fi", exact: true }).check();
  await expect(page.getByRole("radio", { name: "Off", exact: true })).toBeChecked();
  await expect(page.getByRole("checkbox", { name: "GPU counters" })).not.toBeChecked();
  await expectNothingCutOff(page);
  await button(page, "Start recording").click();
  await expect(reading(page, "cpu")).toBeVisible();
  await expect(page.locator(".heading")).toContainText("Wi-Fi");
  await button(page, "Stop").click();
  await expect(card(page, "Summary")).toBeVisible();
  const { device, plan } = await rig.perfowl<Report>("report", "last");
  expect([device.connection, plan.screenshots]).toEqual(["network", "off"]);
  expect(plan.requested.filter((id) => id.includes("gpu.counter"))).toEqual([]);

  await page.getByRole("link", { name: "Record" }).click();
  await expect(card(page, "Phone")).toContainText("Ready");
  await button(page, "Wi-Fi settings").click();
  await button(walk, "Turn off Wi-Fi").click();
  await expect(stepsDone).toHaveCount(1);
  await button(walk, "Close").click();
  await expect(card(page, "Recording")).toContainText("cannot be reached over Wi-Fi");
  await page.getByRole("radio", { name: "USB", exact: true }).click();
  await expect(page.getByRole("radio", { name: "Save", exact: true })).toBeChecked();
});

test("a held phone has a queue, and the page says its place", async ({ page, rig, browser }) => {
  await rig.start("ios=16.4");
  await rig.perfowl("intent", "--screenshots", "off");
  const holding = await rig.record(...LIGHT);
  const other = await browser.newPage();
  const place = (of: Page) => of.getByRole("group", { name: "Preparation" }).getByRole("status");
  for (const [index, waiter] of [other, page].entries()) {
    await waiter.goto(`${rig.address}#/?app=${APP}`);
    await button(waiter, "Start when it is free").click();
    await expect(place(waiter)).toContainText(`at place ${index + 1} in its queue`);
  }
  await button(other, "Leave the queue").click();
  await expect(place(page)).toContainText("at place 1 in its queue");
  await other.close();

  // What is changed during the wait is what is recorded.
  await page.getByRole("radio", { name: "Attach" }).check();
  await page.getByLabel("Tags").fill("waited=yes");
  await rig.perfowl("stop", holding);
  await expect(button(page, "Stop")).toBeVisible();
  expect(await rig.perfowl("report", "last")).toMatchObject({
    tags: { waited: "yes" },
    plan: { mode: "attach" },
  });
});
