import { countForSize, payloadBytes } from '../../bench/collectives/shapes.ts';
import { hcclSupport, whyGroupUnsupported } from '../../catalog/collective-support.ts';
import type { CollectiveName } from '../../catalog/collectives.ts';
import { collectivePrediction } from '../../diagnose/model/prediction-rows.ts';
import { planSweeps, type Wishes } from '../../jobs/collectives/plan.ts';
import { MODE_VARIABLE, modeFromFlag, modeFromSetting } from '../../model/expansion-modes.ts';
import type { Machine } from '../../model/machine.ts';
import { usageError } from '../../report/errors.ts';
import { warningFinding } from '../../report/findings.ts';
import type { Report } from '../../report/report.ts';
import { alignedToRanks } from '../shared/collective-sizes.ts';
import { type Sweep, sweepSizes } from '../shared/sweep.ts';
import type { PredictFlags } from './flags.ts';
import { jobShape } from './shape.ts';

export interface Question {
  machine: Machine;
  flags: PredictFlags;
  sweep: Sweep;
  /** The physical ids to use on each node. */
  devices: number[];
}

function chooseMode(report: Report, { machine, flags }: Question): string {
  if (flags.expansionMode !== undefined) return modeFromFlag(machine, flags.expansionMode);
  const setting = process.env[MODE_VARIABLE];
  const mode = modeFromSetting(machine, setting);
  if (setting && setting !== mode) {
    const message = `${machine.name} has no mode "${setting}", which ${MODE_VARIABLE} names, so this is for ${mode}`;
    const advice = `Its modes are ${Object.keys(machine.launchUs).join(', ')}.`;
    report.findings.push(warningFinding('unknown-mode', message, advice));
  }
  return mode;
}

/** It plans and rounds as `bench` does, so that the rows match those of a run. */
export function predictCollectives(report: Report, collectives: readonly CollectiveName[], question: Question): void {
  const { machine, flags, sweep } = question;
  const { ranks, nodes, devices } = jobShape(machine, flags, question.devices);
  const support = hcclSupport(machine.soc);
  // The nodes are all alike, so two stand for any number.
  const noGroup = whyGroupUnsupported(support, Array(Math.min(nodes, 2)).fill(devices.length));
  if (noGroup) throw usageError(noGroup, 'Change --ranks, -p or --devices.');
  const mode = chooseMode(report, question);
  Object.assign(report.options, { ranks, nodes, npus: devices.length, expansionMode: mode });
  const wishes: Wishes = {
    collectives,
    dataTypes: [flags.datatype ?? 'fp32'],
    ops: [flags.op ?? 'sum'],
    ...{ root: 0, inPlace: false, uneven: false, allPairs: false },
    sizesOf: (name) => sweepSizes(alignedToRanks(sweep, name, ranks)),
  };
  const { sweeps, skipped } = planSweeps(wishes, { ranks, nodes }, support);
  const rows = sweeps.flatMap(({ parameters, sizes }) =>
    sizes.map((size) => {
      const bytes = payloadBytes({ ...parameters, count: countForSize(parameters, size) });
      return collectivePrediction(machine, parameters, bytes, { devices, mode });
    }),
  );
  report.results = report.results.concat(rows, skipped);
}
