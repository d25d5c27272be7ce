import { type BufferSizes, bufferSizes } from '../../bench/collectives/shapes.ts';
import type { Finding } from '../../report/findings.ts';
import { type CollectiveRow, describeSweep, type SweepParameters } from '../../report/rows/collective.ts';
import { formatBytes } from '../../report/units.ts';
import { collectiveTasks, type Group } from './group.ts';
import { type Measurement, type MeasureOptions, measureCollective, specForSize } from './measure.ts';
import { samplingWarnings, wrongDataFinding } from './sweep-findings.ts';

export interface PlannedSweep {
  parameters: SweepParameters;
  /** Ascending. */
  sizes: number[];
}

/** Buffers that serve all these sweeps. */
export function buffersFor(sweeps: readonly PlannedSweep[]): BufferSizes {
  const needs = sweeps.map(({ parameters, sizes }) => bufferSizes(specForSize(parameters, sizes.at(-1) ?? 0)));
  return {
    sendBytes: needs.reduce((most, { sendBytes }) => Math.max(most, sendBytes), 0),
    recvBytes: needs.reduce((most, { recvBytes }) => Math.max(most, recvBytes), 0),
  };
}

export async function allocateFor(group: Group, sweeps: readonly PlannedSweep[]): Promise<void> {
  group.activity = 'allocation';
  await group.run(collectiveTasks.allocate, buffersFor(sweeps));
}

/** One sweep's measurements so far. It outlives a failure or a signal, so that they are kept and judged. */
export class SweepRun {
  private readonly measurements: Measurement[] = [];

  constructor(
    private readonly group: Group,
    private readonly sweep: PlannedSweep,
  ) {}

  get rows(): CollectiveRow[] {
    return this.measurements.map(({ row }) => row);
  }

  get findings(): Finding[] {
    const wrongData = wrongDataFinding(this.measurements, this.group.members);
    return [...(wrongData ? [wrongData] : []), ...samplingWarnings(this.measurements)];
  }

  async measure(options: MeasureOptions, progress: (text: string) => void = () => {}): Promise<this> {
    const { group, sweep } = this;
    for (const [index, sizeBytes] of sweep.sizes.entries()) {
      group.activity = describeSweep(sweep.parameters) + (sizeBytes > 0 ? ` at ${formatBytes(sizeBytes)}` : '');
      progress(`${group.activity} (${index + 1} of ${sweep.sizes.length})`);
      this.measurements.push(await measureCollective(group, sweep.parameters, sizeBytes, options));
    }
    return this;
  }
}
