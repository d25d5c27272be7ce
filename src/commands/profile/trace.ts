import { buildTimelines, type WorkerRecording } from '../../diagnose/profile/timeline.ts';
import { summarizeTrace } from '../../diagnose/profile/trace-summary.ts';
import { writeFileAtomically } from '../../formats/atomic-file.ts';
import { formatChromeTrace } from '../../formats/chrome-trace.ts';
import { sum } from '../../report/collections.ts';
import { warningFinding } from '../../report/findings.ts';
import type { Report } from '../../report/report.ts';
import { rowKey } from '../../report/rows/common.ts';
import { plural } from '../../report/units.ts';

/** Adds the timeline's summary to the report, and writes the timeline itself to `path`. */
export function addTrace(report: Report, recordings: readonly WorkerRecording[], path: string): void {
  const timelines = buildTimelines(recordings);
  const streams = timelines.flatMap((timeline) => timeline.streams);
  report.results = report.results.concat(summarizeTrace(recordings, streams));

  const { command, simulated, startedAt, environment } = report;
  const named = timelines.map((timeline) => ({ ...timeline, name: timeline.name + (simulated ? ', simulated' : '') }));
  writeFileAtomically(path, formatChromeTrace(named, { tool: environment.tool, command, simulated, startedAt }));

  const spans = sum(timelines.flatMap(({ lanes }) => lanes).map((lane) => lane.spans.length));
  const dropped = sum(recordings.map((recording) => recording.dropped));
  const missingSpans = dropped + sum(streams.map((lane) => lane.untimed));
  report.results.push({
    kind: 'trace',
    key: rowKey('trace', {}),
    path,
    workers: timelines.length,
    spans,
    missingSpans,
  });
  if (dropped > 0) {
    const message =
      `the trace's buffer filled, so it lacks the last ${plural(dropped, 'span')}. ` +
      "Time by call is complete; the streams' figures cover only what the trace shows";
    report.findings.push(warningFinding('trace-full', message, 'Profile a shorter run.'));
  }
}
