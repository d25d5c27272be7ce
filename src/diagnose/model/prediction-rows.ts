import { COLLECTIVES } from '../../catalog/collectives.ts';
import { linkNameBetween, linksAmong, type Machine } from '../../model/machine.ts';
import { type Prediction, predictCollective, predictCopy } from '../../model/predict.ts';
import { type SweepParameters, sweepKey } from '../../report/rows/collective.ts';
import { type CopyPath, copyKey } from '../../report/rows/copy.ts';
import type { CollectivePredictionRow, CopyPredictionRow } from '../../report/rows/prediction.ts';
import { summarize } from '../../report/statistics.ts';
import { bandwidthGBps } from '../../report/units.ts';

type SharedFields = Pick<CopyPredictionRow, keyof CopyPredictionRow & keyof CollectivePredictionRow>;

function sharedFields(machine: Machine, key: string, bytes: number, prediction: Prediction): SharedFields {
  const { timeUs, latencyUs, limit } = prediction;
  return {
    kind: 'prediction',
    key,
    machine: machine.name,
    bytes,
    clock: 'device',
    method: 'model',
    timeUs: summarize([timeUs]),
    latencyUs,
    limitingLink: limit?.title ?? null,
    limitingFigure: limit?.figure ?? null,
  };
}

/** `devices` are those that each node brings. */
export function collectivePrediction(
  machine: Machine,
  sweep: SweepParameters,
  bytes: number,
  { devices, mode }: { devices: readonly number[]; mode: string },
): CollectivePredictionRow {
  const { collective, ranks, nodes } = sweep;
  const call = { collective, bytes, nodes, ranksPerNode: devices.length, links: linksAmong(machine, devices), mode };
  const prediction = predictCollective(machine, call);
  const algBwGBps = bytes === 0 ? null : bandwidthGBps(bytes, prediction.timeUs);
  return {
    ...sharedFields(machine, sweepKey('collective', sweep, bytes), bytes, prediction),
    ...sweep,
    algBwGBps,
    busBwGBps: algBwGBps === null ? null : algBwGBps * COLLECTIVES[collective].busFactor(ranks),
    algorithm: prediction.algorithm,
    expansionMode: prediction.mode,
  };
}

export function copyPrediction(machine: Machine, path: CopyPath, bytes: number): CopyPredictionRow {
  const { direction, device, peer, hostMemory } = path;
  const link = peer === null ? undefined : linkNameBetween(machine, device, peer);
  const prediction = predictCopy(machine, { direction, bytes, link, pageable: hostMemory === 'pageable' });
  const route = { ...path, node: 0 };
  return {
    ...sharedFields(machine, copyKey({ ...route, bytes }), bytes, prediction),
    ...route,
    bandwidthGBps: bandwidthGBps(bytes, prediction.timeUs),
  };
}
