// What a report opens with: the daemon's own summary of the run.

import { CheckOutcome, Ending, EventKind, type Exit, type Report } from "@api/report";
import { Rating, type Moment } from "@api/summary";
import type { ComponentChildren } from "preact";
import { inPageWords } from "../base/remedies";
import { setParams } from "../base/route";
import { formatTime, measuredOf } from "../base/time";
import { counted, formatValue } from "../base/units";
import { capitalized, dotted } from "../base/words";
import { goToMoment, reveal } from "../charts/controls";
import { LOGS } from "../data/catalog";
import { deathOf, mayHaveReport } from "../data/exits";
import { BAD, badgeFor, GOOD, WARN } from "../ui/badges";
import { AskForCrash, SaveCrash } from "../ui/crash";
import { DeathNotice } from "../ui/death_notice";
import { Icon } from "../ui/icon";
import { Prose } from "../ui/notices";
import { crashFilesOf, type PanelProps } from "./panel";
import { SceneTable } from "./scene_table";

const MOST_SCENES = 3;
const MOST_FUNCTIONS = 3;
const MOST_TROUBLES = 8;

const RatingBadge = badgeFor<Rating>(Rating, {
  [Rating.GOOD]: GOOD,
  [Rating.FAIR]: WARN,
  [Rating.POOR]: BAD,
});

const onTimeline = (go: () => void) => () => {
  setParams({ tab: undefined });
  go();
  document.querySelector("[role=tablist]")?.scrollIntoView();
};

export function Summary(props: PanelProps & { verdict: ComponentChildren }) {
  const { report, source, controls, verdict } = props;
  const { summary, ending, events } = report;
  if (!summary) return null;
  const { headline, topics, scenes, worstMoments } = summary;
  const death = deathOf(report);
  const wentWrong =
    ending > Ending.FINISHED || events.some(({ kind }) => kind === EventKind.LAUNCH_REFUSED);
  const troubles = !death && wentWrong ? [headline, ...summary.troubles] : summary.troubles;
  const { functions = [], totalMs = 0 } = report.profile ?? {};
  const heaviest = functions
    .slice(0, MOST_FUNCTIONS)
    .map(({ name, selfMs }) => `${name} ${formatValue((100 * selfMs) / totalMs, "%")}`);
  const goTo = ({ timeS, durationMs }: Moment) => goToMoment(controls, timeS, durationMs / 1000);
  const files = crashFilesOf(report, source);
  const showDeath = ({ timeS, lastLines, loggedUntilS = 0 }: Exit) => {
    if (lastLines.length > 0) setParams({ table: LOGS, where: undefined });
    reveal(controls, Math.max(timeS, loggedUntilS));
  };
  return (
    <>
      {death && (
        <DeathNotice
          {...{ headline, death }}
          lines={death.lastLines}
          buttons={
            <>
              <button onClick={onTimeline(() => showDeath(death))}>Show that moment</button>
              {files && death.report && <SaveCrash crash={death.report} files={files} />}
            </>
          }
        >
          {files && !death.report && mayHaveReport(death) && <AskForCrash files={files} />}
        </DeathNotice>
      )}
      <Troubles all={troubles} />
      <section class="card summary" aria-label="Summary">
        <div class="row spread">
          <p>
            {!death && !wentWrong && <strong>{headline} </strong>}
            Measured {measuredOf(report)}. <Checks report={report} />
          </p>
          {verdict}
        </div>
        <div class="summary-parts">
          <dl class="topics">
            {topics.map(({ name, rating, text }) => (
              <div>
                <dt>{capitalized(name)}</dt>
                <dd>
                  <RatingBadge value={rating} />
                </dd>
                <dd class={rating === Rating.NOT_MEASURED ? "muted" : undefined}>
                  <Prose text={capitalized(inPageWords(text))} />
                </dd>
              </div>
            ))}
            {heaviest.length > 0 && (
              <div class="unrated">
                <dt>Heaviest</dt>
                <dd>{dotted(...heaviest)}</dd>
              </div>
            )}
          </dl>
          {scenes.length + worstMoments.length > 0 && (
            <div class="view">
              {scenes.length > 0 && (
                <SceneTable label="First scenes" scenes={scenes.slice(0, MOST_SCENES)} />
              )}
              {scenes.length > MOST_SCENES && (
                <button class="link" onClick={() => setParams({ tab: "statistics" })}>
                  All {counted(scenes.length, "scene")}
                </button>
              )}
              <ul class="moments" aria-label="Worst moments">
                {worstMoments.map((moment) => (
                  <li>
                    <button class="link" onClick={onTimeline(() => goTo(moment))}>
                      {formatValue(moment.durationMs, "ms")} at {formatTime(moment.timeS, 1)}
                    </button>{" "}
                    <span class="muted">{dotted(capitalized(moment.text), moment.scene)}</span>
                  </li>
                ))}
              </ul>
            </div>
          )}
        </div>
      </section>
    </>
  );
}

function Troubles({ all }: { all: readonly string[] }) {
  if (all.length === 0) return null;
  const more = all.length - MOST_TROUBLES;
  return (
    <div class="notice" role="alert" data-reason="troubles">
      <Icon name="alert" />
      <ul>
        {all.slice(0, MOST_TROUBLES).map((trouble) => (
          <li>
            <Prose text={inPageWords(trouble)} />
          </li>
        ))}
        {more > 0 && <li>Data quality has the other {more}.</li>}
      </ul>
    </div>
  );
}

function Checks({ report: { checks } }: { report: Report }) {
  const made = checks.filter(({ outcome }) => outcome !== CheckOutcome.NOT_CHECKED);
  const agreeing = made.filter(({ outcome }) => outcome === CheckOutcome.AGREES);
  if (made.length === 0) return null;
  return (
    <button class="link" onClick={() => setParams({ tab: "quality" })}>
      {agreeing.length} of {counted(made.length, "cross-check")} agreed.
    </button>
  );
}
