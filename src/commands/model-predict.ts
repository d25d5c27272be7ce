import { COLLECTIVE_NAMES, type CollectiveName, findCollective } from '../catalog/collectives.ts';
import { figureRows } from '../diagnose/model/figure-rows.ts';
import type { Machine } from '../model/machine.ts';
import { DEFAULT_MACHINE, loadMachine } from '../model/machines.ts';
import { itemAt } from '../report/collections.ts';
import { usageError } from '../report/errors.ts';
import { range } from '../report/id-lists.ts';
import { type Report, rowsOf } from '../report/report.ts';
import { COPY_DIRECTIONS, type CopyDirection, involvesHost } from '../report/rows/copy.ts';
import { predictCollectives } from './predict/collectives.ts';
import { predictCopies } from './predict/copies.ts';
import { addPredictFlags, type PredictFlags } from './predict/flags.ts';
import { DEFAULT_SWEEP } from './shared/collective-flags.ts';
import type { CommandDefinition } from './shared/command.ts';
import { resolveSweep } from './shared/sweep.ts';

type Subject = { collectives: readonly CollectiveName[] } | { directions: CopyDirection[] };

function subjectOf(text: string, { direction: chosen = ['all'] }: PredictFlags): Subject {
  const word = text.trim().toLowerCase();
  const collective = findCollective(word);
  if (collective || word === 'all') return { collectives: collective ? [collective] : COLLECTIVE_NAMES };
  const wanted = COPY_DIRECTIONS.filter((direction) => chosen.includes('all') || chosen.includes(direction));
  if (word === 'copy') return { directions: wanted };
  const named = COPY_DIRECTIONS.find((direction) => direction === word);
  if (named && chosen.every((each) => each === 'all' || each === named)) return { directions: [named] };
  if (named) throw usageError(`${named} and --direction each choose the direction`, 'Write copy with --direction.');
  const choices = [...COLLECTIVE_NAMES, 'all', 'copy', ...COPY_DIRECTIONS].join(', ');
  throw usageError(`"${text}" is neither a collective nor a copy`, `Choose one of ${choices}.`);
}

function refuseMisplaced(subject: Subject, flags: PredictFlags): void {
  const { ranks, npus, nodes, datatype, op, expansionMode, direction, hostMemory } = flags;
  const isCopy = 'directions' in subject;
  const given = isCopy ? { ranks, npus, nodes, datatype, op, 'expansion-mode': expansionMode } : { direction };
  const hostOnly = isCopy && subject.directions.some(involvesHost) ? {} : { 'host-memory': hostMemory };
  const [name] = Object.entries({ ...given, ...hostOnly }).find(([, value]) => value !== undefined) ?? [];
  if (name) throw usageError(`--${name} has no meaning for this ${isCopy ? 'copy' : 'collective'}`, 'Leave it out.');
}

function devicesOf(machine: Machine, chosen: number[] | undefined): number[] {
  const absent = chosen?.find((device) => device >= machine.devices);
  if (absent === undefined) return chosen ?? range(machine.devices);
  throw usageError(`${machine.name} has no device ${absent}`, `Its ids go from 0 to ${machine.devices - 1}.`);
}

/** The figures that weigh most in these rows, so that the reader can see how far to trust them. */
function decisiveFigures({ results }: Report): string[] {
  const paths = rowsOf(results, 'prediction').flatMap((row) => {
    if ('direction' in row) return [row.limitingFigure, 'copyLatencyUs'];
    return [row.limitingFigure, `launchUs.${row.expansionMode}`, row.nodes > 1 ? 'networkStepUs' : null];
  });
  return [...new Set(paths)].filter((path) => path !== null);
}

export const command: CommandDefinition<PredictFlags> = {
  uses: 'machine',
  configure(definition) {
    definition
      .description(
        'Predict the time and bandwidth of a collective or copy on --machine, with the algorithm and the link that ' +
          'limits it. It needs no device and no CANN.',
      )
      .argument('<what>', `a collective, or all of them with "all"; copy, or one of ${COPY_DIRECTIONS.join(', ')}`);
    addPredictFlags(definition);
  },
  examples: () => [
    'model predict allreduce --machine a2 --ranks 1024 -b 1M -e 1G',
    'model predict allgather --machine mine.json --expansion-mode AIV',
    'model predict copy --machine a3 -b 64M',
  ],
  async run({ report, global }, flags, args) {
    const subject = subjectOf(itemAt(args, 0), flags);
    refuseMisplaced(subject, flags);
    const machine = loadMachine(global.machine ?? DEFAULT_MACHINE);
    const sweep = resolveSweep(flags, DEFAULT_SWEEP);
    const question = { machine, flags, sweep, devices: devicesOf(machine, global.devices) };
    report.simulated = machine.simulated ?? false;
    const { minBytes: minbytes, maxBytes: maxbytes, stepFactor: stepfactor, stepBytes: stepbytes } = sweep;
    Object.assign(report.options, {
      machine: global.machine ?? machine.name,
      minbytes,
      maxbytes,
      stepfactor,
      stepbytes,
    });
    if ('directions' in subject) predictCopies(report, subject.directions, question);
    else predictCollectives(report, subject.collectives, question);
    report.results.push(...figureRows(machine, decisiveFigures(report)));
  },
};
