import { COLLECTIVE_NAMES, COLLECTIVES } from '../catalog/collectives.ts';
import type { CommandDefinition } from '../commands/shared/command.ts';

export interface CommandEntry {
  /** The words that name it. */
  name: string;
  summary: string;
  /** Its file in `src/commands/`, loaded only when the command line names it. */
  file: string;
  /** Other spellings of its last word. */
  aliases?: readonly string[];
  /** A name of one word that means the same. */
  shortcut?: string;
}

/** Words that only gather other commands. */
export const COMMAND_GROUPS: Record<string, string> = {
  bench: 'Measure collectives, copies and kernels',
  model: 'Predict what a machine should reach, or learn that from a run',
  plugin: 'Test a PaddlePaddle custom-device plugin',
  sim: 'Run other programs on the simulator',
};

const COLLECTIVE_COMMANDS: CommandEntry[] = COLLECTIVE_NAMES.map((collective) => ({
  name: `bench ${collective}`,
  summary: COLLECTIVES[collective].summary,
  file: 'bench-collective',
  aliases: COLLECTIVES[collective].aliases,
  shortcut: collective === 'allreduce' ? 'allreduce-bench' : undefined,
}));

export const COMMANDS: CommandEntry[] = [
  { name: 'check', summary: 'Test the machine and name the bad part: the gate for CI', file: 'check' },
  { name: 'devices', summary: 'List devices with their ids, health and topology', file: 'devices' },
  { name: 'memstat', summary: 'Show, probe or test device memory', file: 'memstat' },
  ...COLLECTIVE_COMMANDS,
  { name: 'bench all', summary: 'Every collective that the SoC supports', file: 'bench-collective' },
  { name: 'bench copy', summary: 'Host, device and peer copies', file: 'bench-copy', shortcut: 'copy-bench' },
  { name: 'bench kernel', summary: 'Launch, time and check a prebuilt kernel', file: 'bench-kernel' },
  { name: 'event-stress', summary: 'Test events and stream ordering under load', file: 'event-stress' },
  { name: 'doctor', summary: 'Find what is wrong with the environment', file: 'doctor' },
  { name: 'explain', summary: 'Turn an error code or a failed job log into a cause and a cure', file: 'explain' },
  { name: 'compare', summary: 'Find regressions between two reports', file: 'compare' },
  { name: 'import', summary: 'Turn an hccl_test or nccl-tests log into a report', file: 'import' },
  { name: 'report', summary: 'Render a saved report in another format', file: 'report' },
  { name: 'profile', summary: 'Trace one of these commands, or digest a profiler export', file: 'profile' },
  { name: 'profile summary', summary: 'Digest a CANN or torch_npu profile export', file: 'profile-summary' },
  { name: 'model predict', summary: 'Predict the time of a copy or collective', file: 'model-predict' },
  { name: 'model fit', summary: 'Learn a machine description from reports', file: 'model-fit' },
  { name: 'plugin check', summary: "Test a plugin against Paddle's contract", file: 'plugin-check' },
  { name: 'sim exec', summary: 'Run any AscendCL program on the simulator', file: 'sim-exec' },
];

export async function loadDefinition({ file }: CommandEntry): Promise<CommandDefinition<unknown>> {
  return (await import(`../commands/${file}.ts`)).command;
}
