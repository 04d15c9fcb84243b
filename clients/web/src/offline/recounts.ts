// Each frame metric's value for a part of a second, as core/features/frames/recounts.cc gives it.

import { Quality } from "@api/metric";
import { FPS, FRAME_TIME, HITCH_COUNT, HITCH_RATIO } from "../data/catalog";
import { startOfSecond, type Recount } from "./ranges";
import { NS_PER_S, toNs, type Sample } from "./samples";

const LEAST_BIG_JANK_MS = 125;
/** P95, jitter and the 1% low are of the last 120 frames of the last 8 s, if there are five. */
const RECENT = { least: 5, most: 120, reach: 8 * NS_PER_S };

type Values = readonly number[];

const sumOf = (values: Values) => values.reduce((sum, value) => sum + value, 0);
const meanOf = (values: Values) => sumOf(values) / values.length;
const noFrame = (second: Sample) => ({ ...second, quality: Quality.NO_NEW_FRAME });

const ofDelays = (from: string, figure: (delays: Values) => number): Recount => ({
  from,
  of: (second, _, { values }) => ({ ...second, value: figure(values) }),
});

/**
 * The delays' time over the animation's. The rest of the second's animation is spread evenly, as far
 * as it fits between the delays, of which one may have begun in an earlier second.
 */
const ratio = (from: string, scale: number): Recount => ({
  from,
  reach: RECENT.reach,
  of: (second, part, { times, values }) => {
    const share = (part.to - part.from) / (second.time - startOfSecond(second));
    if (share === 1) return second;
    const delayedS = sumOf(values.filter((_, index) => times[index]! >= part.from)) / 1000;
    const overlaps = times.map((time, index) => {
      const end = Math.min(part.to, time + toNs(values[index]! / 1000));
      return Math.max(0, end - Math.max(part.from, time));
    });
    const roomS = Math.max(0, part.to - part.from - sumOf(overlaps)) / NS_PER_S;
    const smoothS = Math.max(0, second.span * (1 - second.value / scale)) * share;
    const span = Math.max(delayedS + Math.min(roomS, smoothS), 1e-9);
    return { ...second, span, value: (scale * delayedS) / span };
  },
});

const fps: Recount = {
  from: FRAME_TIME,
  of: (second, part, { values: frames }) => {
    if (frames.length === 0) return second.value === 0 ? second : noFrame(second);
    // A part's edges cut two frames, so it is timed by its frames unless some of it was idle.
    const framedS = sumOf(frames) / 1000;
    const lengthS = (part.to - part.from) / NS_PER_S;
    const isFull = framedS + (2 * framedS) / frames.length >= lengthS;
    return { ...second, value: frames.length / (isFull ? framedS : lengthS) };
  },
};

const ofRecent = (figure: (sorted: Values) => number): Recount => ({
  from: FRAME_TIME,
  reach: RECENT.reach,
  of: (second, _, { values: frames }) =>
    frames.length < RECENT.least
      ? noFrame(second)
      : { ...second, value: figure(frames.slice(-RECENT.most).sort((a, b) => a - b)) },
});

function deviationOf(values: Values): number {
  const mean = meanOf(values);
  return Math.sqrt(meanOf(values.map((value) => (value - mean) ** 2)));
}

const rankOf = (sorted: Values, percent: number) => Math.ceil((sorted.length * percent) / 100);

export const RECOUNTS: ReadonlyMap<string, Recount> = new Map([
  [FPS, fps],
  ["ios.frame.time.p95", ofRecent((frames) => frames[rankOf(frames, 95) - 1]!)],
  ["ios.frame.jitter", ofRecent(deviationOf)],
  ["ios.foreground.fps.low", ofRecent((all) => 1000 / meanOf(all.slice(-rankOf(all, 1))))],
  ["ios.frame.jank", ofDelays("janks", ({ length }) => length)],
  [
    "ios.frame.big_jank",
    ofDelays("janks", (janks) => janks.filter((ms) => ms > LEAST_BIG_JANK_MS).length),
  ],
  ["ios.frame.stutter", ratio("janks", 100)],
  [HITCH_COUNT, ofDelays("hitches", ({ length }) => length)],
  ["ios.hitch.time", ofDelays("hitches", sumOf)],
  [HITCH_RATIO, ratio("hitches", 1000)],
  ["ios.hitch.longest", ofDelays("hitches", (hitches) => Math.max(0, ...hitches))],
  ["ios.process.commit_stall", ofDelays("commit_stalls", sumOf)],
]);
