import { findCollective } from '../catalog/collectives.ts';
import type { LoggedRun } from '../formats/benchmark-log/run.ts';
import type { BenchmarkLog } from '../formats/benchmark-log.ts';
import { groupBy } from '../report/collections.ts';
import { usageError } from '../report/errors.ts';
import { type Finding, infoFinding, warningFinding } from '../report/findings.ts';
import type { NodeEnvironment } from '../report/report.ts';
import type { CollectiveRow } from '../report/rows/collective.ts';
import { plural } from '../report/units.ts';
import {
  brokenLineFindings,
  failureFindings,
  isFromFixedSimulator,
  poolingFindings,
  simulatorFindings,
  unitFindings,
  wrongDataFindings,
} from './import/findings.ts';
import {
  contradiction,
  requireBusFactor,
  statedBy,
  statedWith,
  sweepOf,
  type ToldParameters,
} from './import/parameters.ts';
import { methodOf, rowOf, type Sample, sampleOf } from './import/rows.ts';

export interface ImportOptions extends ToldParameters {
  /** The one run to take, counted from 1. */
  run?: number;
  deviceTimeOnly?: boolean;
}

export interface Imported {
  rows: CollectiveRow[];
  nodes: NodeEnvironment[];
  simulated: boolean;
  findings: Finding[];
}

function chosenRuns({ runs }: BenchmarkLog, path: string, number: number | undefined): LoggedRun[] {
  if (runs.length === 0) {
    const advice = 'Give what the program printed, with rows such as `8192 | 764.55 | 0.01071 | success`.';
    throw usageError(`${path} has no output of hccl_test or nccl-tests in it`, advice);
  }
  if (number === undefined) return runs;
  if (number > runs.length) throw usageError(`--run is ${number}, but ${path} has ${plural(runs.length, 'run')}`);
  return runs.slice(number - 1, number);
}

/** The run's samples. For each reading that the flags rule out, the reason goes to `leftOut`. */
function samplesOf(run: LoggedRun, told: ToldParameters, leftOut: string[]): Sample[] {
  const { executable } = run.stated;
  const unknown = executable && !findCollective(executable) && `ascend-rt has no collective like ${executable}`;
  const ofRun = statedBy(run);
  const samples = run.readings.flatMap((reading) => {
    const stated = statedWith(ofRun, reading);
    const reason = unknown || contradiction(stated, told);
    if (reason) leftOut.push(reason);
    return reason ? [] : sampleOf(run, reading, sweepOf(run, stated, told));
  });
  if (samples[0]) requireBusFactor(run, samples[0].sweep);
  return samples;
}

function rowOfAlike(samples: [Sample, ...Sample[]], { deviceTimeOnly }: ImportOptions): CollectiveRow {
  const [{ run }] = samples;
  const method = methodOf(run, deviceTimeOnly);
  const other = samples.find((sample) => methodOf(sample.run, deviceTimeOnly) !== method)?.run;
  if (!other) return rowOf(samples, method);
  const message = `the runs at lines ${run.line} and ${other.line} time the same sizes by different methods`;
  throw usageError(message, 'Import each by itself with --run 1, --run 2 and so on.');
}

function assumptionFindings(runs: LoggedRun[], told: ToldParameters): Finding[] {
  const lacks = (name: 'datatype' | 'nodes'): boolean =>
    told[name] === undefined && runs.some((run) => run.program === 'hccl_test' && statedBy(run)[name] === undefined);
  const assumed = [lacks('datatype') && '--datatype fp32', lacks('nodes') && '--nodes 1'].filter(Boolean).join(' and ');
  if (!assumed) return [];
  const advice = 'Rows match by these, so give the flags if the run had others.';
  return [infoFinding('parameters-assumed', `assumed ${assumed}, since the log does not say`, advice)];
}

function nodesOf(runs: LoggedRun[]): NodeEnvironment[] {
  const devices = runs.find((run) => run.devices.length > 0)?.devices ?? [];
  const unknown = { arch: null, backend: null, cannVersion: null, driverVersion: null, settings: {} };
  const hosts = [...groupBy(devices, ({ host }) => host)];
  return hosts.map(([host, [{ name }]], node) => ({ node, host, soc: name || null, ...unknown }));
}

/** Turns a log's runs into the rows that `bench` would have given. `path` is for messages. */
export function importRuns(log: BenchmarkLog, path: string, options: ImportOptions): Imported {
  const runs = chosenRuns(log, path, options.run);
  const leftOut: string[] = [];
  const samples = runs.flatMap((run) => samplesOf(run, options, leftOut));
  const [reason] = leftOut;
  if (reason && samples.length === 0) throw usageError(reason, 'Flags are only for what the log does not say.');
  const taken = [...new Set(samples.map(({ run }) => run))];
  const repeats = [...groupBy(samples, ({ key }) => key).values()];
  return {
    rows: repeats.map((alike) => rowOfAlike(alike, options)),
    nodes: nodesOf(taken),
    simulated: taken.some(isFromFixedSimulator),
    findings: [
      ...simulatorFindings(taken),
      ...failureFindings(runs, path),
      ...wrongDataFindings(samples),
      ...brokenLineFindings(log.brokenLines),
      ...(reason ? [warningFinding('rows-left-out', `left out ${plural(leftOut.length, 'reading')}: ${reason}`)] : []),
      ...poolingFindings(repeats),
      ...unitFindings(samples),
      ...assumptionFindings(taken, options),
    ],
  };
}
