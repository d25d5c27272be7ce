import { type Command, Option } from 'commander';
import { FORMAT_NAMES, type Format } from '../../render/formats.ts';
import { usageError } from '../../report/errors.ts';
import { parseDeviceList } from '../../report/id-lists.ts';
import { shellQuote } from '../../report/text.ts';
import { parseDurationMs } from '../../report/units.ts';
import type { CommandDefinition } from './command.ts';
import { flag, oneOf, repeatable } from './flags.ts';

/** Past HCCL's own 140 s, so that its more telling error arrives first. */
const DEFAULT_TIMEOUT_MS = 180_000;

export interface GlobalOptions {
  /** `undefined` unless the user chose one. */
  format?: Format;
  outputs: string[];
  devices?: number[];
  timeoutMs: number;
  deadlineMs?: number;
  cann?: string;
  plugin?: string;
  pluginLayout?: string;
  paddleLib?: string;
  sim: boolean;
  machine?: string;
  simCann?: '8.1' | '9';
  faults: string[];
  debug: boolean;
  color: boolean;
}

/** As commander gives them. */
export type GlobalFlags = Partial<Omit<GlobalOptions, 'outputs' | 'faults' | 'timeoutMs' | 'deadlineMs'>> & {
  json?: boolean;
  output?: string[];
  fault?: string[];
  timeout?: number;
  deadline?: number;
};

function positiveDurationMs(text: string): number {
  const durationMs = parseDurationMs(text);
  if (durationMs < 1) throw usageError(`"${text}" leaves no time at all`, 'Give a duration such as 30s.');
  return durationMs;
}

export function addGlobalOptions(program: Command): void {
  const options = [
    flag('--format <name>', `what stdout gets: ${FORMAT_NAMES.join(', ')}`, oneOf(FORMAT_NAMES)),
    new Option('--json', 'the same as --format json'),
    flag('--output <file>', 'also write the report here, in the format of its extension (repeatable)', repeatable),
    flag('--devices <list>', 'the devices to use, by the ids that AscendCL takes: 0,2-3', parseDeviceList),
    flag('--timeout <duration>', 'the longest wait without progress (default: 3m)', positiveDurationMs),
    flag('--deadline <duration>', 'a limit on the whole run, which still writes its report', positiveDurationMs),
    new Option('--cann <dir>', 'the CANN install to use'),
    new Option('--plugin <file>', 'use a PaddlePaddle custom-device plugin in place of CANN'),
    new Option('--plugin-layout <name>', "the plugin's interface layout, when it cannot be detected"),
    new Option('--paddle-lib <file>', "Paddle's own library, for a plugin that needs it"),
    new Option('--sim', 'use the simulator in place of hardware'),
    new Option('--machine <name|file>', 'what to simulate or predict: a2 (default), a3, 910a, 310p, 950 or a file'),
    flag('--sim-cann <version>', 'the CANN generation to simulate: 8.1 or 9 (default)', oneOf(['8.1', '9'])),
    flag('--fault <spec>', 'break the simulator on purpose: KIND:key=value,... (repeatable)', repeatable),
    new Option('--debug', 'write every runtime call to stderr'),
    new Option('--no-color', 'plain text'),
  ];
  for (const option of options) program.addOption(option);
}

export function refuseGiven(given: Record<string, unknown>, complaint: (name: string) => string, advice: string): void {
  const name = Object.keys(given).find((candidate) => given[candidate] !== undefined);
  if (name) throw usageError(complaint(name), advice);
}

/** A flag that would be ignored is refused, so that nobody believes that a fault was injected when none was. */
function refuseMisplaced(flags: GlobalFlags, command: string, uses: CommandDefinition['uses']): void {
  const sources = { '--sim': flags.sim, '--cann': flags.cann, '--plugin': flags.plugin };
  const simulation = { '--sim-cann': flags.simCann, '--fault': flags.fault };
  const machine = { '--machine': flags.machine };
  const pluginDetails = { '--plugin-layout': flags.pluginLayout, '--paddle-lib': flags.paddleLib };
  const misplaced = {
    devices: {},
    simulator: { '--cann': flags.cann, '--plugin': flags.plugin, '--devices': flags.devices },
    machine: { '--cann': flags.cann, '--plugin': flags.plugin, ...simulation },
    files: { '--cann': flags.cann, '--plugin': flags.plugin, '--devices': flags.devices, ...simulation, ...machine },
  };
  refuseGiven(misplaced[uses], (name) => `${name} has no meaning for ${command}`, 'Leave it out.');
  if (uses === 'simulator' && flags.output) {
    throw usageError(`${command} writes no report for --output`, "Put the program's own flags after --.");
  }
  const chosen = Object.entries(sources).flatMap(([name, value]) => (value === undefined ? [] : [name]));
  if (chosen.length > 1) throw usageError(`${chosen.join(' and ')} each choose the runtime`, 'Keep one of them.');
  if (uses === 'devices' && !flags.sim) {
    refuseGiven({ ...simulation, ...machine }, (name) => `${name} is for the simulator`, 'Add --sim, or leave it out.');
  }
  if (flags.plugin === undefined && command !== 'plugin check') {
    refuseGiven(pluginDetails, (name) => `${name} is for a plugin`, 'Add --plugin FILE, or leave it out.');
  }
}

export function resolveGlobalOptions(
  flags: GlobalFlags,
  command: string,
  uses: CommandDefinition['uses'],
): GlobalOptions {
  refuseMisplaced(flags, command, uses);
  const { json, output = [], fault = [], timeout = DEFAULT_TIMEOUT_MS, deadline, ...same } = flags;
  if (json && (flags.format ?? 'json') !== 'json') {
    throw usageError(`--json and --format ${flags.format} both claim stdout`, 'Send one to a file with --output.');
  }
  return {
    ...same,
    format: json ? 'json' : flags.format,
    outputs: output,
    faults: fault,
    timeoutMs: timeout,
    deadlineMs: deadline,
    sim: flags.sim ?? false,
    debug: flags.debug ?? false,
    color: flags.color ?? true,
  };
}

/** The flags that chose the runtime, quoted, for a line that is to run on the same one. */
export function runtimeFlags(global: GlobalOptions): string[] {
  const valued = {
    '--cann': global.cann,
    '--plugin': global.plugin,
    '--plugin-layout': global.pluginLayout,
    '--paddle-lib': global.paddleLib,
    '--machine': global.machine,
    '--sim-cann': global.simCann,
  };
  const given = Object.entries(valued).flatMap(([name, value]) => (value === undefined ? [] : [name, value]));
  return [...(global.sim ? ['--sim'] : []), ...given, ...global.faults.flatMap((fault) => ['--fault', fault])].map(
    shellQuote,
  );
}
