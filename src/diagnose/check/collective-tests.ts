import type { CollectiveSupport } from '../../catalog/collective-support.ts';
import { COLLECTIVE_NAMES } from '../../catalog/collectives.ts';
import { mergeFindings } from '../../jobs/failure-findings.ts';
import type { Measured } from '../../jobs/measured.ts';
import type { Place } from '../../jobs/protocol.ts';
import { coreTasks } from '../../jobs/task-reference.ts';
import { itemAt } from '../../report/collections.ts';
import type { Finding } from '../../report/findings.ts';
import { range } from '../../report/id-lists.ts';
import type { CollectiveRow } from '../../report/rows/collective.ts';
import { formatBytes, KIB, MIB, plural } from '../../report/units.ts';
import { busFloorFindings } from '../bus-floor.ts';
import { type Exercise, perform, trialsOf, whyCannot } from './exercise.ts';
import { covers, type Gate } from './gate.ts';
import { locateFault } from './locate.ts';
import { type CheckTest, errorsIn, type Level, type NotRun, notApplicable, type Ran } from './test.ts';

const SOAK_MS = 5000;
const SWEEP_SIZES = range(7).map((step) => 16 * KIB * 4 ** step);
/** The first has an odd count of elements. */
const SIZES_TO_4M = [4 * KIB + 4, 256 * KIB, 4 * MIB];
const FEW_CALLS = { calls: 7, warmupCalls: 1 };

const LOCATED_ADVICE = 'Smaller groups fail only when they include the suspect. Take it out of service.';
const UNLOCATED_ADVICE =
  'Smaller groups did not single out any part, which points at the software or its settings. ' +
  'With CANN, run ascend-rt explain ~/ascend/log.';

export async function collectiveSupport(gate: Gate): Promise<CollectiveSupport> {
  return gate.session.worker(itemAt(gate.working, 0)).run(coreTasks.collectiveSupport, undefined);
}

/** Gives suspects to the faults that came without any, as far as smaller groups can tell. */
export async function withSuspects(
  gate: Gate,
  exercise: Exercise,
  members: Place[],
  findings: Finding[],
): Promise<Finding[]> {
  const faults = errorsIn(findings).filter(({ status }) => status === 'fault');
  if (faults.length === 0 || faults.some(({ suspects }) => suspects.length > 0)) return findings;
  gate.progress(`${exercise.collective} failed; trying smaller groups to find the cause`);
  const layout = await gate.layout();
  const trials = trialsOf(gate.session, exercise, await collectiveSupport(gate));
  const suspects = await locateFault(members, (places) => layout.meshes(places), trials);
  const advice = suspects.length > 0 ? LOCATED_ADVICE : UNLOCATED_ADVICE;
  return findings.map((finding) => (faults.includes(finding) ? { ...finding, suspects, advice } : finding));
}

/** After a fault is located the rest are tried again without it, which clears them or finds a second one. */
async function exerciseAll(gate: Gate, exercise: Exercise): Promise<Measured<CollectiveRow> | NotRun> {
  const [layout, support] = [await gate.layout(), await collectiveSupport(gate)];
  const groupsOf = (places: Place[]): Place[][] =>
    layout.coveringGroups(places, support).filter((members) => !whyCannot(exercise, members, support));
  let places = gate.working;
  const pending = groupsOf(places);
  if (pending.length === 0)
    return notApplicable(whyCannot(exercise, places, support) ?? 'no group of these devices can');
  const result: Measured<CollectiveRow> = { rows: [], findings: [] };
  for (let members = pending.shift(); members; members = pending.shift()) {
    const { rows, findings: unlocated } = await perform(gate.session, exercise, members);
    const findings = await withSuspects(gate, exercise, members, unlocated);
    result.findings.push(...findings);
    const errors = errorsIn(findings);
    if (errors.length === 0) {
      result.rows.push(...rows);
      continue;
    }
    const rest = places.filter(
      (place) => !errors.some(({ suspects }) => suspects.some((suspect) => covers(suspect, place))),
    );
    if (rest.length === places.length || errors.some(({ status }) => status !== 'fault')) {
      if (errors.some(({ status }) => status === 'fault')) gate.unlocatedFailure = exercise.collective;
      break;
    }
    if (rest.length === 0) {
      // Each in turn was blamed, so none of them is the cause.
      gate.unlocatedFailure = exercise.collective;
      const alike = mergeFindings(result.findings);
      return { rows: [], findings: alike.map((finding) => ({ ...finding, suspects: [], advice: UNLOCATED_ADVICE })) };
    }
    places = rest;
    pending.splice(0, pending.length, ...groupsOf(rest));
  }
  return result;
}

function collectiveTest(
  name: string,
  level: Level,
  exercise: Exercise,
  conclude: (rows: CollectiveRow[], gate: Gate) => Partial<Ran>,
): CheckTest {
  return {
    name,
    level,
    needsDevices: true,
    async run(gate) {
      if (gate.whyNoCollectives) return { skipped: 'blocked', reason: gate.whyNoCollectives };
      if (gate.working.length < 2) {
        const isOwed = exercise.sizes === SWEEP_SIZES && gate.options.minBusbw !== undefined;
        const skipped = gate.places.length > 1 ? 'blocked' : isOwed ? 'unavailable' : 'not-applicable';
        return { skipped, reason: 'it takes two working devices' };
      }
      const result = await exerciseAll(gate, exercise);
      if ('skipped' in result) return result;
      const conclusion = result.rows.length > 0 ? conclude(result.rows, gate) : {};
      // A few calls, or a soak, are there to check data. Only a sweep's sampling is worth a warning.
      const findings = Object.keys(exercise.plan).length === 0 ? result.findings : errorsIn(result.findings);
      return { ...conclusion, findings: [...findings, ...(conclusion.findings ?? [])] };
    },
  };
}

function describeLast(rows: CollectiveRow[]): string {
  const { ranks, bytes } = itemAt(rows, rows.length - 1);
  return plural(ranks, 'rank') + (bytes > 0 ? `, up to ${formatBytes(bytes)}` : '');
}

const reportRows = (rows: CollectiveRow[]): Partial<Ran> => ({ rows, detail: describeLast(rows) });

export const allreduceTest: CheckTest = collectiveTest(
  'allreduce',
  'quick',
  { collective: 'allreduce', sizes: [8 * KIB], plan: FEW_CALLS },
  reportRows,
);

export const sweepTest: CheckTest = collectiveTest(
  'allreduce-sweep',
  'standard',
  { collective: 'allreduce', sizes: SWEEP_SIZES, plan: {} },
  (rows, { options }) => ({
    rows,
    findings: busFloorFindings(rows, options.minBusbw),
    detail: `${describeLast(rows)}, at ${rows.at(-1)?.busBwGBps?.toFixed(1)} GB/s of bus bandwidth`,
  }),
);

export const otherCollectiveTests: CheckTest[] = COLLECTIVE_NAMES.filter((name) => name !== 'allreduce').map(
  (collective) => {
    const sizes = collective === 'barrier' ? [0] : SIZES_TO_4M;
    return collectiveTest(collective, 'deep', { collective, sizes, plan: FEW_CALLS }, reportRows);
  },
);

export const soakTest: CheckTest = collectiveTest(
  'soak',
  'deep',
  { collective: 'allreduce', sizes: [MIB], plan: { durationMs: SOAK_MS } },
  (rows) => ({
    detail: `${plural(itemAt(rows, 0).timeUs.samples * (itemAt(rows, 0).callsPerSample ?? 1), 'call')}, checked throughout`,
  }),
);
