// Reports, exports, comparison and housekeeping, over two sessions whose names are all hostile.

import type { Page } from "@playwright/test";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import {
  button,
  card,
  expect,
  expectAccessible,
  expectNothingCutOff,
  expectPicture,
  goToFragment,
  openTab,
  plot,
  pointAt,
  reading,
  saved,
  test,
  track,
  viewOf,
} from "./support/fixtures";
import { Rig, udidOf, type Report } from "./support/rig";

const MARKUP = "<img src=x onerror=alert(1)>";
const SCENE = `</script>"'\u0001,=1+1${MARKUP}`;
const PHONE = `ios=18.2,name=${MARKUP},app_name=${MARKUP}`;
const STATS = ["mean", "median", "min", "max", "p95", "p99"] as const;

let rig: Rig;
/** Each has a launch, a marker, a hitch and a freeze. The second has twice the CPU, and its marker is later. */
let base: Report;
let slow: Report;

test.beforeAll(async () => {
  rig = new Rig();
  await rig.start(`${PHONE},cpu=30`, `${PHONE},cpu=60`);
  const record = (phone: number, tag: string) =>
    rig.record(
      "--device",
      udidOf(phone),
      "--mode",
      "relaunch",
      "--tag",
      tag,
      "--tag",
      `note=${MARKUP}`,
    );
  const ids = await Promise.all([record(1, "build=old"), record(2, "build=new")]);
  await rig.screenshotsSaved();
  for (const id of ids) {
    await rig.samples(3);
    await rig.perfowl("mark", SCENE, "--session", id);
  }
  for (const [index, stall] of ["stall 150", "stall 400"].entries()) {
    await rig.tellPhones(stall);
    await expect.poll(() => rig.truth("stall")).toHaveLength(2 * (index + 1));
    await rig.samples(4);
  }
  const reports = await Promise.all(ids.map((id) => rig.perfowl<Report>("stop", id)));
  [base, slow] = reports as [Report, Report];
});

test.afterAll(() => rig.close());

// No name ever became an element.
test.afterEach(({ page }) => expect(page.locator("img[src=x]")).toHaveCount(0));

const openReport = (page: Page, query = "") =>
  page.goto(`${rig.address}#/session/${base.session_id}?${query}`);

const exportAs = (page: Page, format: string) =>
  saved(page, button(page, new RegExp(`^${format}`)), rig.folder);

/** The exact numbers behind the table of statistics, row by row. */
async function tableOf(page: Page) {
  const rows = page.locator("tr[data-metric]");
  await expect(rows.first()).toBeVisible();
  return rows.evaluateAll((all) =>
    all.map((row) => ({
      id: row.dataset.metric,
      values: [...row.querySelectorAll<HTMLElement>("[data-stat]")].map(
        ({ dataset }) => dataset.value && Number(dataset.value),
      ),
      samplesAndCoverage: [...row.children].slice(-2).map((cell) => cell.textContent),
    })),
  );
}

test("a new address wins over a change of the view that was not yet written", async ({ page }) => {
  await openReport(page);
  await plot(page).evaluate((timeline) => {
    timeline.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight", bubbles: true }));
    location.assign(`${location.hash.split("?")[0]}?at=1.25`);
    // A click on a link writes what is pending at once, as its timer may before the hashchange.
    document.body.appendChild(document.createElement("a")).click();
  });
  await expect(plot(page)).toHaveAttribute("aria-valuenow", "1.25");
});

test("zoom to single frames, select, and come back by the address", async ({ page }) => {
  await openReport(page);
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(MARKUP);
  await expect(
    page.getByRole("group", { name: "Scenes", exact: true }).locator(".mark"),
  ).toHaveText(SCENE);
  await expect(reading(page, "cpu")).toHaveText("30%");
  await expectPicture(page.getByRole("group", { name: "Filmstrip" }).getByRole("img").first());
  await expectAccessible(page);

  await pointAt(page, "cpu", base.duration_s - 2.5);
  await page.mouse.down();
  await pointAt(page, "cpu", base.duration_s - 0.5);
  await page.mouse.up();
  await expect(card(page, "Selection")).toContainText(/Mean app CPU\s*30%/);

  await page.keyboard.down("Control");
  await page.mouse.wheel(0, -100);
  await page.keyboard.up("Control");
  await expect.poll(async () => (await viewOf(page)).from).toBeGreaterThan(0);

  for (const key of "nwwwwwwww") await page.keyboard.press(key);
  await plot(page).press("ArrowRight");
  const zoomed = await viewOf(page);
  expect(zoomed.to - zoomed.from).toBeCloseTo(0.05, 3);
  const lateFrame = `${Math.round(base.hitches[0]!.duration_ms + 1000 / 60)} ms`;
  await expect(reading(page, "frames")).toHaveText(lateFrame);

  const pinned = (await plot(page).getAttribute("aria-valuenow"))!;
  await expect(page).toHaveURL(new RegExp(`at=${pinned}(&|$)`));
  const bookmark = page.url();
  await page.goto("about:blank");
  await page.goto(bookmark);
  await expect(reading(page, "frames")).toHaveText(lateFrame);
  expect(await viewOf(page)).toEqual(zoomed);
  await expect(card(page, "Selection")).toBeVisible();
  await page.keyboard.press("0");
  await expect.poll(() => viewOf(page)).toEqual({ from: 0, to: base.duration_s });
});

test("the late frame is painted where the cursor finds it", async ({ page }) => {
  await openReport(page);
  await expect(reading(page, "frames")).toBeVisible();
  for (const key of "nww") await page.keyboard.press(key);
  await expect(page).toHaveURL(/view=/);
  await expect(page.locator(".timeline")).toHaveAttribute("aria-busy", "false");
  const { from, to } = await viewOf(page);
  const { width } = (await plot(page).boundingBox())!;
  const lateColumns = () =>
    track(page, "frames")
      .locator("canvas")
      .evaluate((canvas: HTMLCanvasElement) => {
        const { data } = canvas
          .getContext("2d")!
          .getImageData(0, canvas.height / 3, canvas.width, 1);
        const isLate = (x: number) => data.slice(4 * x, 4 * x + 3).join() === "213,94,0";
        return Array.from({ length: canvas.width }, (_, x) => x)
          .filter(isLate)
          .map((x) => canvas.width - x);
      });
  await expect.poll(lateColumns).not.toEqual([]);
  const times = (await lateColumns()).map((fromRight) => to - (fromRight / width) * (to - from));
  const hitch = base.hitches[0]!;
  expect(times[0]).toBeCloseTo(hitch.start_s - 1 / 60, 1);
  expect(times.at(-1)).toBeCloseTo(hitch.start_s + hitch.duration_ms / 1000, 1);

  // A freeze is one bar, as wide as it lasted.
  await page.keyboard.press("n");
  await expect(track(page, "frames")).toContainText(/freeze\s*417 ms/);
  const wider = await viewOf(page);
  await expect
    .poll(async () => ((await lateColumns()).length / width) * (wider.to - wider.from))
    .toBeCloseTo(0.417, 2);
});

test("the verdict, the scenes, the frames, the launch and the data's quality", async ({ page }) => {
  await openReport(page, "tab=budgets");
  const summary = card(page, "Summary");
  for (const { text } of base.summary.topics) {
    await expect(summary).toContainText(text.split(/[;:]/)[0]!, { ignoreCase: true });
  }
  await button(summary, /^400 ms at/).click();
  await expect(track(page, "frames")).toContainText(/freeze\s*417 ms/);
  await openTab(page, "Budgets");
  const budgets = card(page, "Budgets");
  await expect(budgets.getByRole("row", { name: "Hitch ratio" })).toContainText("≤ 10 ms/s");
  await page.getByLabel("Metric").selectOption("ios.process.cpu");
  await page.getByLabel("Over").selectOption({ index: 1 });
  await page.getByLabel("Limit, in %").fill("29");
  await button(page, "Add budget").click();
  await expect(budgets.getByRole("row", { name: "App CPU" })).toContainText("Fail");
  await expect(page.getByRole("group", { name: "Verdict" })).toContainText("Fail");
  await expectAccessible(page);

  await openTab(page, "Launch");
  const launch = rig
    .truth<{ udid: string; total_ms: number }>("launch")
    .find(({ udid }) => udid === udidOf(1))!;
  await expect(card(page, "Launch")).toContainText(
    `To the first frame${Math.round(launch.total_ms)} ms`,
  );
  await expect(card(page, "Launch phases").locator(".phase")).toHaveCount(9);
  await expectAccessible(page);

  await page.keyboard.press("ArrowLeft");
  await expect(
    page.getByRole("img", { name: /^Histogram of frame times, 16.* to 417 ms/ }),
  ).toBeVisible();
  await expectAccessible(page);

  await openTab(page, "Data quality");
  await expect(card(page, "Sources").getByRole("row", { name: "sysmontap" })).toContainText(
    "Streamed",
  );
  await expect(card(page, "Frame-source segments")).toContainText("activity-trace");
  await expectAccessible(page);

  await openTab(page, "Statistics");
  await card(page, "Scenes").getByRole("button").click();
  await expect(page.getByLabel("Over")).toHaveValue(`scene:${SCENE}`);
  await expect(page.locator('tr[data-metric="ios.process.cpu"] [data-stat=mean]')).toHaveText(
    "30%",
  );
  await expectAccessible(page);
});

test("every export downloads, and the HTML one works offline", async ({ page, context }) => {
  const selection = `tab=statistics&select=1.23,${(base.duration_s - 0.77).toFixed(2)}`;
  await openReport(page, selection);
  const daemons = await tableOf(page);

  await button(page, "Export").click();
  expect(readFileSync(await exportAs(page, "CSV"), "utf8")).toMatch(/^time_s,metric,value,quality/);
  expect(readFileSync(await exportAs(page, "JSON"), "utf8")).toContain(udidOf(1));
  expect(readFileSync(await exportAs(page, "Excel"), "latin1")).toMatch(/^PK/);
  expect(statSync(await exportAs(page, "Perfetto")).size).toBeGreaterThan(1000);
  const html = pathToFileURL(await exportAs(page, "HTML")).href;
  await page.getByRole("checkbox", { name: "Leave out" }).check();
  expect(readFileSync(await exportAs(page, "JSON"), "utf8")).not.toContain(udidOf(1));

  await context.setOffline(true);
  const requests: string[] = [];
  page.on("request", (request) => requests.push(request.url()));
  await page.goto(html);
  await expect(page.locator("body")).toHaveAttribute("data-ready", "true");
  await expect(page.getByText(`note=${MARKUP}`)).toBeVisible();
  await expect(
    page.getByRole("group", { name: "Scenes", exact: true }).locator(".mark"),
  ).toHaveText(SCENE);
  await page.keyboard.press("n");
  await expect(reading(page, "frames")).toHaveText(
    `${Math.round(base.hitches[0]!.duration_ms + 1000 / 60)} ms`,
  );
  await expectPicture(card(page, "Screen").getByRole("img"));
  await expectAccessible(page);
  await openTab(page, "Frames");
  await expect(
    page.getByRole("img", { name: /^Histogram of frame times, 16.* to 417 ms/ }),
  ).toBeVisible();

  await openTab(page, "Statistics");
  expect(
    (await tableOf(page)).map(({ id, values }) => [id, values.slice(0, STATS.length)]),
  ).toEqual(base.metrics.map((metric) => [metric.id, STATS.map((stat) => metric[stat])]));

  // A range's statistics are worked out in the page, from values of single precision.
  await goToFragment(page, `${html}#?${selection}`);
  await expect(page.getByLabel("Over")).toHaveValue("selection");
  const closeTo = (value: number | "" | undefined) =>
    value ? expect.closeTo(value, 5 - Math.ceil(Math.log10(Math.abs(value)))) : value;
  expect(await tableOf(page)).toEqual(
    daemons.map((row) => ({ ...row, values: row.values.map(closeTo) })),
  );
  expect(requests.filter((url) => !url.startsWith("blob:") && url !== html)).toEqual([]);
});

test("a shared file opens at the view, and reads on a phone's screen", async ({ page }) => {
  await openReport(page, "tracks=frames,cpu");
  await expect(reading(page, "frames")).toBeVisible();
  await page.keyboard.press("n");
  await button(page, "Share").click();
  await expectAccessible(page);
  const view = await viewOf(page);
  const file = await saved(page, button(page, "Save the HTML report"), rig.folder);

  await page.setViewportSize({ width: 390, height: 844 });
  await page.goto(pathToFileURL(file).href);
  await expect(page.locator(".track")).toHaveCount(2);
  expect(await viewOf(page)).toEqual(view);
  expect((await plot(page).boundingBox())!.width).toBeGreaterThan(270);

  await button(page, "Tracks").click();
  await expectNothingCutOff(page);
  for (const tab of await page.getByRole("tab").all()) {
    await tab.press("Enter");
    await expect(page.locator(".loading")).toHaveCount(0);
    await expectNothingCutOff(page);
  }
});

test("compare two runs, aligned by scene", async ({ page }) => {
  await page.goto(`${rig.address}#/sessions`);
  const rowOf = ({ session_id }: Report) => page.locator(`[data-session="${session_id}"]`);
  await rowOf(base).getByRole("checkbox", { name: "base run" }).check();
  await rowOf(slow).getByRole("checkbox", { name: "new run" }).check();
  await expectAccessible(page);
  await page.getByRole("link", { name: "Compare 1 new run with 1 base run" }).click();

  await expect(card(page, "What changed")).toContainText(
    /No change is certain.*App CPU, mean \+100%/,
  );
  const cpu = track(page, "ios.process.cpu").locator(".legend-value");
  await page.getByLabel("Scene").selectOption({ index: 1 });
  const [span] = base.scenes[0]!.spans;
  const spans = [base, slow].map(({ scenes }) => scenes[0]!.spans[0]!);
  const longest = Math.max(...spans.map(({ start_s, end_s }) => end_s - start_s));
  await expect.poll(async () => (await viewOf(page)).to).toBeCloseTo(longest, 3);
  await pointAt(page, "ios.process.cpu", 1.5);
  await expect(cpu).toHaveText(["60%", "30%"]);
  await expectAccessible(page);

  // The hitch is that long after the base's own marker, and the axis now counts from there.
  const hitch = base.hitches[0]!;
  await pointAt(page, "ios.frame.time", hitch.start_s + hitch.duration_ms / 2000 - span!.start_s);
  await expect(track(page, "ios.frame.time").locator(".legend-value").last()).not.toHaveText(
    "16.7 ms",
  );

  await openTab(page, "Changes");
  const change = card(page, "Changes").locator('tr[data-metric="ios.process.cpu"]');
  await expect(change).toContainText("+100%");
  await expect(change).toContainText("Inconclusive");
  await expectAccessible(page);

  await openTab(page, "Budgets");
  await page.getByLabel("Metric").selectOption("ios.process.cpu");
  await page.getByLabel("Limit, in %").fill("10");
  await button(page, "Add budget").click();
  await expect(card(page, "Budgets").getByRole("row", { name: "App CPU" })).toContainText(
    /Inconclusive.*≤ \+10% on the base.*runs a side are needed/,
  );
  await openTab(page, "Changes");

  await button(page, `Remove ${slow.session_id}`).click();
  await expect(page.getByText("Choose runs for both sides")).toBeVisible();
  await page.getByLabel("Add to the new runs").selectOption("build=new");
  await expect(change).toContainText("+100%");
});

test("filter, delete with confirmation, and import", async ({ page }) => {
  await page.goto(`${rig.address}#/session/${slow.session_id}`);
  await button(page, "Export").click();
  const bundle = await exportAs(page, "Bundle");

  await page.getByRole("link", { name: "Sessions" }).click();
  const rows = page.locator("[data-session]");
  await expect(rows).toHaveCount(2);
  await page.getByLabel("Tag").fill("build=new");
  await page.keyboard.press("Enter");
  await expect(rows).toHaveCount(1);
  await page.getByLabel("Phone").selectOption(udidOf(1));
  await expect(page.getByText("No session matches")).toBeVisible();
  await page.getByLabel("Phone").selectOption(udidOf(2));

  await button(page, "Delete").click();
  await button(page, "Keep it").click();
  await button(page, "Delete").click();
  await expectAccessible(page);
  await button(page, "Delete for good").click();
  await expect(rows).toHaveCount(0);

  const chooser = page.locator("input[type=file]");
  const truncated = join(rig.folder, "truncated");
  writeFileSync(truncated, readFileSync(bundle).subarray(0, 2000));
  await chooser.setInputFiles(truncated);
  await expect(page.getByRole("alert")).toContainText("bundle");
  await chooser.setInputFiles(bundle);
  await expect(rows).toHaveAttribute("data-session", slow.session_id);
  await chooser.setInputFiles(bundle);
  await expect(page.getByText("That session was here already.")).toBeVisible();
});

test("the page's files come as they are, since compressing them takes seconds", async ({
  page,
}) => {
  const [script] = await Promise.all([page.waitForResponse("**/workbench.js"), openReport(page)]);
  expect(script.headers()).toHaveProperty("content-length");
  expect(script.headers()).not.toHaveProperty("content-encoding");
});

test("an address that is wrong says so, or is ignored", async ({ page }) => {
  await page.goto(`${rig.address}#/session/ffffffff`);
  await expect(page.getByRole("alert")).toHaveAttribute("data-reason", "unknown-session");
  await openReport(page, "view=9,NaN&at=x&select=1&tab=none&budget=,,,&over=%");
  await expect(reading(page, "cpu")).toHaveText("30%");
  expect(await viewOf(page)).toEqual({ from: 0, to: base.duration_s });
});
