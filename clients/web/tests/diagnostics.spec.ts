// Why the app died and what it was doing: its log, signposts, hangs, helpers and crash reports.

import { CaptureService } from "@api/capture_service";
import type { Page } from "@playwright/test";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import {
  button,
  card,
  expect,
  expectAccessible,
  expectNothingCutOff,
  lane,
  openTab,
  saved,
  test,
  track,
} from "./support/fixtures";
import { APP, LIGHT } from "./support/rig";

const HOSTILE = "<img src=x onerror=alert(1)>";

const list = (page: Page, name: string) => page.getByRole("list", { name }).getByRole("listitem");

test("what Start was asked for explains a death: live, in the report and in the file", async ({
  page,
  rig,
}) => {
  await rig.start("ios=18.2,helpers=yes,report_delay_ms=0,report_unfinished_ms=0");
  await rig.perfowl("intent", "--exclude", "screenshots,gpu-counters");
  await page.goto(`${rig.address}#/?app=${APP}`);
  await page.getByRole("checkbox", { name: "Logs" }).check();
  await page.getByRole("checkbox", { name: "info and debug lines" }).check();
  await page.getByLabel("Signpost subsystems").fill("com.example.feed");
  await button(page, "Start recording").click();
  await expect(track(page, "helpers-memory")).toContainText("MiB");
  await rig.samples(1);
  for (const command of [
    "signpost begin load com.example.feed network",
    "signpost begin decode",
    "log debug com.example.feed asking for page 2",
    "stall 600",
  ]) {
    await rig.tellPhones(command);
  }
  await expect(lane(page, "Hangs").getByTitle(/^Hang/)).toHaveCount(1);
  for (const command of ["end load com.example.feed network", "end decode", "begin save"]) {
    await rig.tellPhones(`signpost ${command}`);
  }
  await expect(lane(page, "Signposts").locator(".mark")).toHaveText(["load", "decode"]);
  await expect(card(page, "Drawer")).toContainText("asking for page 2");
  await rig.tellPhones(`log error com.example.feed ${HOSTILE}%1B[31m`);
  await rig.tellPhones("crash");
  const lastLine = list(page, "Last log lines").last();
  await expect(lastLine).toHaveText(`${HOSTILE}␛[31m`);
  await expectAccessible(page);
  await button(page, "Stop").click();

  const ips = await saved(page, button(page, "Save the .ips"), rig.folder);
  expect(ips).toMatch(/crash-\d+\.ips$/);
  expect(readFileSync(ips, "utf8")).toContain("EXC_BAD_ACCESS");
  const file = `${rig.folder}/report.html`;
  await rig.perfowl("export", "last", "-o", file);
  for (const address of [undefined, pathToFileURL(file).href]) {
    if (address) await page.goto(address);
    await expect(lastLine).toHaveText(`${HOSTILE}␛[31m`);
    await expect(page.locator("img[src=x]")).toHaveCount(0);
    await expect(list(page, "Top frames").first()).not.toBeEmpty();
    await expect(button(page, "Save the .ips")).toHaveCount(address ? 0 : 1);
    await button(page, "Show that moment").click();
    await expect(card(page, "Drawer").locator("[aria-current]")).toContainText(HOSTILE);

    const top = async (name: string) =>
      (await lane(page, "Scenes").getByTitle(name).boundingBox())!.y;
    expect(await top("decode")).toBeGreaterThan(await top("load"));
    await expect(card(page, "Hangs").getByRole("button")).toHaveText(/6\d\d ms/);
    await expectNothingCutOff(page);
    await openTab(page, "Statistics");
    await expect(card(page, "Signposts").locator("tbody tr")).toHaveText([
      /^decode10/,
      /^load10/,
      /^save01—/,
    ]);
    await expect(card(page, "Helpers")).toContainText("WebContent");
    await expect(card(page, "Battery")).toContainText(/Mean power[\d,]+ mW.*mWh/);
    await expectNothingCutOff(page);
    await openTab(page, "Data quality");
    await expect(page.locator("main")).not.toContainText(/ --[a-z]/);
    await openTab(page, "Crash reports");
    await expect(page.getByRole("tabpanel")).toContainText("EXC_BAD_ACCESS");
  }
  await expectAccessible(page);
});

test("a crash report that came after Stop is fetched from the page", async ({ page, rig }) => {
  await rig.start("ios=16.4,report_delay_ms=5000");
  const id = await rig.record(...LIGHT);
  await rig.samples(2, "sysmontap");
  await rig.tellPhones("crash");
  // The command line's Stop would wait for it.
  await (await rig.client(CaptureService)).stop({ sessionId: id });
  await page.goto(`${rig.address}#/session/${id}`);
  await expect(page.getByText("No crash report had come by Stop.")).toBeVisible();
  await expect(async () => {
    await button(page, "Ask the phone for it")
      .click({ timeout: 500 })
      .catch(() => undefined);
    await expect(list(page, "Top frames").first()).toBeVisible({ timeout: 1000 });
  }).toPass();
  await expect(page.getByRole("tab", { name: "Crash reports" })).toBeVisible();
});
