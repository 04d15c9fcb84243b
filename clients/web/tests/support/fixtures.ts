import { test as base, expect, type Locator, type Page } from "@playwright/test";
import type axe from "axe-core";
import { mkdirSync, readdirSync, readFileSync, renameSync, rmdirSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { FIREFOX_DOWNLOADS } from "./programs";
import { Rig } from "./rig";

export { expect };

/** Every test also fails on an exception in the page, or a breach of its security policy. */
export const test = base.extend<{ rig: Rig }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from it
  rig: async ({}, use, info) => {
    const rig = new Rig();
    await use(rig);
    if (info.status !== info.expectedStatus) console.log(rig.logs);
    await rig.close();
  },
  page: async ({ page }, use) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
    page.on("console", (message) => {
      if (message.text().includes("Content Security Policy")) faults.push(message.text());
    });
    await use(page);
    expect(faults).toEqual([]);
  },
});

export const button = (scope: Page | Locator, name: string | RegExp) =>
  scope.getByRole("button", { name, exact: true });
export const lane = (page: Page, name: string) =>
  page.locator(".timeline").getByRole("group", { name });
export const card = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
export const track = (page: Page, id: string) => page.locator(`[data-track="${id}"]`);
export const plot = (page: Page) => page.getByRole("slider", { name: "Timeline cursor" });
export const openTab = (page: Page, name: string) => page.getByRole("tab", { name }).click();

/** A track's first value in its legend. */
export const reading = (page: Page, id: string) =>
  track(page, id).locator(".legend").first().locator(".legend-value");

export async function viewOf(page: Page): Promise<{ from: number; to: number }> {
  const [from, to] = await plot(page).evaluate((slider) => [
    slider.ariaValueMin,
    slider.ariaValueMax,
  ]);
  return { from: Number(from), to: Number(to) };
}

/** Moves the pointer to a time in a track. */
export async function pointAt(page: Page, id: string, time: number): Promise<void> {
  // The middle of the window is clear of the lanes above and the drawer below.
  await track(page, id).evaluate((row) => row.scrollIntoView({ block: "center" }));
  const { from, to } = await viewOf(page);
  const [across, row] = [(await plot(page).boundingBox())!, (await track(page, id).boundingBox())!];
  await page.mouse.move(
    across.x + (across.width * (time - from)) / (to - from),
    row.y + row.height / 2,
  );
}

/** A headless browser's tabs are always visible, so this tells the page otherwise. */
export const setHidden = (page: Page, value: boolean) =>
  page.evaluate((value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
  }, value);

const isFirefox = (page: Page) => page.context().browser()!.browserType().name() === "firefox";

/** Firefox's driver can only make two single clicks, so there this is one. */
export const doubleClick = (target: Locator) =>
  isFirefox(target.page()) ? target.click() : target.dblclick();

/** Firefox's driver waits for ever on a `goto` that changes only the fragment. */
export const goToFragment = (page: Page, address: string) =>
  page.evaluate((next) => location.assign(next), address);

async function savedByFirefox(saver: Locator, folder: string): Promise<string> {
  mkdirSync(FIREFOX_DOWNLOADS, { recursive: true });
  await saver.click();
  // Until a file is whole, it is empty and has a .part beside it.
  const names = () => readdirSync(FIREFOX_DOWNLOADS);
  const isWhole = (name: string) =>
    !name.endsWith(".part") && statSync(join(FIREFOX_DOWNLOADS, name)).size > 0;
  await expect.poll(() => names().map(isWhole)).toEqual([true]);
  const name = names()[0]!;
  renameSync(join(FIREFOX_DOWNLOADS, name), join(folder, name));
  rmdirSync(FIREFOX_DOWNLOADS);
  return join(folder, name);
}

/** Presses a button that saves a file, and gives the file's path in `folder`. */
export async function saved(page: Page, saver: Locator, folder: string): Promise<string> {
  if (isFirefox(page)) return savedByFirefox(saver, folder);
  const [download] = await Promise.all([page.waitForEvent("download"), saver.click()]);
  const path = join(folder, download.suggestedFilename());
  await download.saveAs(path);
  return path;
}

/** Waits for a picture that the browser could decode. */
export async function expectPicture(image: Locator): Promise<void> {
  await expect
    .poll(() => image.evaluate((img: HTMLImageElement) => img.naturalWidth))
    .toBeGreaterThan(0);
}

/** At a phone's width, nothing reaches past the window. A table may scroll, in its own frame. */
export async function expectNothingCutOff(page: Page): Promise<void> {
  const size = page.viewportSize()!;
  await page.setViewportSize({ ...size, width: 390 });
  const cutOff = () =>
    page.locator("main *:not(.table *, .lane-body *, .row-box *)").evaluateAll((all) =>
      all.flatMap((element) => {
        const { left, right } = element.getBoundingClientRect();
        return left < 0 || right > 390 ? element.outerHTML.slice(0, 80) : [];
      }),
    );
  await expect.poll(cutOff).toEqual([]);
  await page.setViewportSize(size);
}

const AXE = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");

/** Runs axe-core on what is shown: every rule in the light theme, and contrast in the dark one. */
export async function expectAccessible(page: Page): Promise<void> {
  if (await page.evaluate(() => !("axe" in window))) await page.evaluate(AXE);
  // Firefox cannot be told to prefer the dark theme.
  for (const colorScheme of (["dark", "light"] as const).slice(Number(isFirefox(page)))) {
    await page.emulateMedia({ colorScheme });
    await expect(page.locator("html")).toHaveAttribute("data-theme", colorScheme);
    const serious = await page.evaluate(async (isDark) => {
      const runOnly = isDark ? ["color-contrast"] : undefined;
      const checker = (window as unknown as { axe: typeof axe }).axe;
      const { violations } = await checker.run({
        runOnly,
        resultTypes: ["violations"],
        preload: false,
      });
      return violations
        .filter(({ impact }) => impact === "serious" || impact === "critical")
        .flatMap(({ id, nodes }) =>
          nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
        );
    }, colorScheme === "dark");
    expect(serious).toEqual([]);
  }
}
