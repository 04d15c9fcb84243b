// Which part of each sample a range takes. The rules are those of core/series/ranges.cc, and
// tests/offline.spec.ts holds the two to the same results.
//
// A range takes a level if it was read inside it, and a frame if its interval began inside it. It
// takes an average or a rate by the part of its span that lies inside. A second that was counted
// from frames or delays is counted again, from those that began inside it.

import { firstIndex } from "../base/search";
import { isMeasured, NS_PER_S, toNs, type Sample, type Samples } from "./samples";

/** Nanoseconds since Start, from `from` to just before `to`. */
export interface Stretch {
  readonly from: number;
  readonly to: number;
}

/** The frames or delays that a metric is counted from: when each began, and its milliseconds. */
export interface Items {
  readonly times: readonly number[];
  readonly values: readonly number[];
}

/** How a metric's second is worked out again for a part of it. */
export interface Recount {
  /** The id of the table or the per-frame metric that holds its items. */
  readonly from: string;
  /** How many nanoseconds before a second its value can look. */
  readonly reach?: number;
  readonly of: (second: Sample, part: Stretch, items: Items) => Sample;
}

export interface Cutting {
  /** The series' `data-kind`. */
  readonly kind: string;
  /** With no items, a counted second is not cut, and belongs to its own time. */
  readonly recount?: Recount & { readonly items?: Items };
}

/** A sample is stamped at its end, so the first few after a range can begin inside it. */
const SAMPLES_AFTER = 64;

export const startOfFrame = ({ time, value }: Sample) => Math.max(time - toNs(value / 1000), 0);

export const startOfSecond = ({ time }: Sample) => Math.floor((time - 1) / NS_PER_S) * NS_PER_S;

function stretchOf(sample: Sample, { kind, recount }: Cutting): Stretch {
  const moment = (time: number) => ({ from: time, to: time + 1 });
  const { time } = sample;
  if (time <= 0) return moment(time);
  if (recount) return recount.items ? { from: startOfSecond(sample), to: time } : moment(time);
  if (kind === "per-frame" && isMeasured(sample.quality)) return moment(startOfFrame(sample));
  // The span of a ratio is its weight, which need not be a time.
  const span = ["level", "reciprocal", "ratio"].includes(kind) ? 0 : toNs(sample.span);
  return span > 0 ? { from: Math.max(time - span, 0), to: time } : moment(time);
}

function itemsIn({ times, values }: Items, from: number, to: number): Items {
  const indexOf = (time: number) => firstIndex(times.length, (index) => times[index]! >= time);
  const [first, end] = [indexOf(from), indexOf(to)];
  return { times: times.slice(first, end), values: values.slice(first, end) };
}

/** Of the ranges that share a sample, it is `counted` in the one that holds its end. */
export type Take = (sample: Sample, share: number, counted: boolean) => void;

export function forEachPart(samples: Samples, range: Stretch, cutting: Cutting, take: Take): void {
  const { recount } = cutting;
  const end = Math.min(samples.indexOf(range.to) + SAMPLES_AFTER, samples.length);
  for (let index = samples.indexOf(range.from); index < end; index++) {
    let sample = samples.at(index);
    const whole = stretchOf(sample, cutting);
    const part = { from: Math.max(whole.from, range.from), to: Math.min(whole.to, range.to) };
    if (part.to <= part.from) continue;
    const share = (part.to - part.from) / (whole.to - whole.from);
    const earliest = part.from - (recount?.reach ?? 0);
    if (recount?.items && isMeasured(sample.quality) && (share < 1 || earliest < range.from)) {
      const items = itemsIn(recount.items, Math.max(earliest, range.from), part.to);
      sample = recount.of(sample, part, items);
    }
    take(sample, share, part.to === whole.to);
  }
}
