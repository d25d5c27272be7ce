import { COLLECTIVE_NAMES, COLLECTIVES } from '../catalog/collectives.ts';
import type { CommandDefinition } from '../commands/shared/command.ts';

export interface CommandEntry {
  /** The words that name it. */
  name: string;
  summary: string;
  /** Called only when the command line names it, which keeps the others' code and libraries out of a start. */
  load: () => Promise<{ command: CommandDefinition }>;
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

const loadCollective: CommandEntry['load'] = () => import('../commands/bench-collective.ts');

const COLLECTIVE_COMMANDS: CommandEntry[] = COLLECTIVE_NAMES.map((collective) => ({
  name: `bench ${collective}`,
  summary: COLLECTIVES[collective].summary,
  load: loadCollective,
  aliases: COLLECTIVES[collective].aliases,
  shortcut: collective === 'allreduce' ? 'allreduce-bench' : undefined,
}));

export const COMMANDS: CommandEntry[] = [
  {
    name: 'check',
    summary: 'Test the machine and name the bad part: the gate for CI',
    load: () => import('../commands/check.ts'),
  },
  {
    name: 'devices',
    summary: 'List devices with their ids, health and topology',
    load: () => import('../commands/devices.ts'),
  },
  { name: 'memstat', summary: 'Show, probe or test device memory', load: () => import('../commands/memstat.ts') },
  ...COLLECTIVE_COMMANDS,
  { name: 'bench all', summary: 'Every collective that the SoC supports', load: loadCollective },
  {
    name: 'bench copy',
    summary: 'Host, device and peer copies',
    load: () => import('../commands/bench-copy.ts'),
    shortcut: 'copy-bench',
  },
  {
    name: 'bench kernel',
    summary: 'Launch, time and check a prebuilt kernel',
    load: () => import('../commands/bench-kernel.ts'),
  },
  {
    name: 'event-stress',
    summary: 'Test events and stream ordering under load',
    load: () => import('../commands/event-stress.ts'),
  },
  { name: 'doctor', summary: 'Find what is wrong with the environment', load: () => import('../commands/doctor.ts') },
  {
    name: 'explain',
    summary: 'Turn an error code or a failed job log into a cause and a cure',
    load: () => import('../commands/explain.ts'),
  },
  { name: 'compare', summary: 'Find regressions between two reports', load: () => import('../commands/compare.ts') },
  {
    name: 'import',
    summary: 'Turn an hccl_test or nccl-tests log into a report',
    load: () => import('../commands/import.ts'),
  },
  { name: 'report', summary: 'Render a saved report in another format', load: () => import('../commands/report.ts') },
  {
    name: 'profile',
    summary: 'Trace one of these commands, or digest a profiler export',
    load: () => import('../commands/profile.ts'),
  },
  {
    name: 'profile summary',
    summary: 'Digest a CANN or torch_npu profile export',
    load: () => import('../commands/profile-summary.ts'),
  },
  {
    name: 'model predict',
    summary: 'Predict the time of a copy or collective',
    load: () => import('../commands/model-predict.ts'),
  },
  {
    name: 'model fit',
    summary: 'Learn a machine description from reports',
    load: () => import('../commands/model-fit.ts'),
  },
  {
    name: 'plugin check',
    summary: "Test a plugin against Paddle's contract",
    load: () => import('../commands/plugin-check.ts'),
  },
  {
    name: 'sim exec',
    summary: 'Run any AscendCL program on the simulator',
    load: () => import('../commands/sim-exec.ts'),
  },
];
