import type { Report } from "@api/report";
import type { ComponentChildren } from "preact";
import { counted, formatValue, NO_VALUE, valueParts } from "../base/units";
import { titleOf } from "../base/words";
import {
  APP_CPU,
  FOOTPRINT,
  FPS,
  FRAME_TIME,
  GPU,
  HITCH_RATIO,
  LAUNCH_TOTAL,
} from "../data/catalog";
import { CandidateBadge } from "../ui/badges";
import { summaryOf } from "./panel";

/** The figures that sum a session or a scene up: each metric, its statistic and its name. */
export const HEADLINES = [
  [FPS, "mean", "Mean FPS"],
  [FRAME_TIME, "p95", "P95 frame time"],
  [HITCH_RATIO, "mean", "Hitch ratio"],
  [APP_CPU, "mean", "Mean app CPU"],
  [GPU, "mean", "Mean GPU"],
  [FOOTPRINT, "max", "Peak memory"],
] as const;

function detailOf(report: Report, id: string): string {
  const { max, mean, unit = "" } = summaryOf(report.metrics, id) ?? {};
  const low = report.frames?.statistics?.low1PercentFps;
  switch (id) {
    case FPS:
      return low === undefined ? "" : `1% low ${formatValue(low, "fps")}`;
    case HITCH_RATIO:
      return counted(report.frames?.diagnostics.hitches ?? 0, "hitch", "hitches");
    case FOOTPRINT:
      return `Mean ${formatValue(mean, unit)}`;
    case LAUNCH_TOTAL:
      return "To the first frame";
    default:
      return `${id === FRAME_TIME ? "Longest" : "Peak"} ${formatValue(max, unit)}`;
  }
}

function commonestReason(missing: Record<string, bigint>): string {
  const [reason] = Object.entries(missing).sort(([, a], [, b]) => Number(b - a))[0] ?? [];
  return reason ? titleOf(reason) : "Not measured";
}

export function Tile(props: {
  title: string;
  detail: ComponentChildren;
  children: ComponentChildren;
}) {
  return (
    <div class="tile">
      <dt>{props.title}</dt>
      <dd class="tile-value">{props.children}</dd>
      <dd class="tile-detail">{props.detail}</dd>
    </div>
  );
}

export function Headlines({ report, children }: { report: Report; children: ComponentChildren }) {
  const launch = report.launch ? ([[LAUNCH_TOTAL, "max", "Launch"]] as const) : [];
  return (
    <dl class="tiles card">
      {children}
      {[...HEADLINES, ...launch].map(([id, stat, title]) => {
        const summary = summaryOf(report.metrics, id);
        if (!summary) return null;
        const value = summary[stat];
        const [number, unit] = value === undefined ? [NO_VALUE] : valueParts(value, summary.unit);
        const detail =
          value === undefined ? commonestReason(summary.missing) : detailOf(report, id);
        return (
          <Tile title={title} detail={detail}>
            {number} <small>{unit}</small> {summary.candidate && <CandidateBadge />}
          </Tile>
        );
      })}
    </dl>
  );
}
