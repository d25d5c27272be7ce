import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Command, CommanderError } from 'commander';
import type { ProfilerSettings } from '../catalog/profiler.ts';
import { collectCommand } from '../diagnose/profile/msprof.ts';
import { isSameFile, requireWritable } from '../formats/atomic-file.ts';
import { TRACE_FILE } from '../formats/chrome-trace.ts';
import { fileProblem, usageError } from '../report/errors.ts';
import { statusOf, warningFinding } from '../report/findings.ts';
import { shellQuote } from '../report/text.ts';
import { addProfilerOptions, type ProfilerFlags, resolveSettings } from './profile/settings.ts';
import type { CommandDefinition, Context } from './shared/command.ts';

const STARTS_NO_WORKER = /^(compare|explain|import|report|model|profile|sim)\b/;

/** Without `--`, the flags of the command to profile are taken for ours. */
function explainMissingSeparator(definition: Command, error: CommanderError): never {
  const [first = '-'] = definition.args;
  if (error.code !== 'commander.unknownOption' || first.startsWith('-')) throw error;
  const line = definition.args.map(shellQuote).join(' ');
  throw usageError(error.message.replace(/^error: /, ''), `Put -- before the command:\n  ascend-rt profile -- ${line}`);
}

function refuseUnprofilable({ wrapped }: Context, settings: ProfilerSettings, args: string[]): void {
  if (!wrapped && args.length > 0) {
    const advice = `Run it under the vendor's launcher instead: ${collectCommand(settings, args)}`;
    throw usageError(`${args[0]} is not one of ascend-rt's commands, so it cannot be profiled from here`, advice);
  }
  if (wrapped && STARTS_NO_WORKER.test(wrapped.command)) {
    throw usageError(`${wrapped.command} runs nothing that could be profiled`, 'Name one such as bench allreduce.');
  }
}

function prepareFolder(folder: string): void {
  try {
    mkdirSync(folder, { recursive: true });
  } catch (error) {
    const problem = (error as NodeJS.ErrnoException).code === 'EEXIST' ? 'it is a file' : fileProblem(error);
    throw usageError(`cannot make the folder ${folder}: ${problem}`, 'Choose another --dir.');
  }
  requireWritable(join(folder, TRACE_FILE));
}

/** Profiles every worker that the run starts from now on. Loaded late, since `profile summary` loads this file too. */
async function profileWorkers(context: Context, settings: ProfilerSettings): Promise<void> {
  const [{ Collector }, { addTrace }, { addVendorData, rawFoldersIn }, { addWorkerHooks }] = await Promise.all([
    import('./profile/collector.ts'),
    import('./profile/trace.ts'),
    import('./profile/vendor-data.ts'),
    import('./shared/session.ts'),
  ]);
  const { report } = context;
  const { folder } = settings;
  const earlierRuns = new Set(rawFoldersIn(folder));
  const collector = new Collector(settings);
  addWorkerHooks(context, collector);
  // These come before the command's session, so they run after it has closed, and the trace first.
  context.defer(async () => {
    const rawFolders = rawFoldersIn(folder).filter((rawFolder) => !earlierRuns.has(rawFolder));
    if (collector.profilerRan) await addVendorData(context, folder, rawFolders);
    if (collector.profilerRan && process.env.ASCEND_RT_VISIBLE_DEVICES !== undefined) {
      const message = 'the vendor does not support profiling while ASCEND_RT_VISIBLE_DEVICES is set';
      report.findings.push(warningFinding('profile-visible-devices', message, 'Unset it, and choose with --devices.'));
    }
  });
  context.defer(() => {
    // After a failure of the command, these only follow from it, and would blame its victims.
    if (statusOf(report.findings) === 'pass') report.findings.push(...collector.timingFailures());
    report.findings.push(...collector.findings());
    const usedDevice = collector.recordings.some(({ devices }) => devices.length > 0);
    if (usedDevice) addTrace(report, collector.recordings, join(folder, TRACE_FILE));
    else if (statusOf(report.findings) === 'pass') {
      report.findings.push(
        warningFinding('nothing-profiled', `${report.command} opened no device, so there is no profile`),
      );
    }
  });
}

export const command: CommandDefinition<ProfilerFlags> = {
  uses: 'devices',
  wrapsCommand: true,
  configure(definition) {
    definition.exitOverride((error) => explainMissingSeparator(definition, error));
    addProfilerOptions(definition).argument(
      '[command...]',
      'after --, the command to profile (default: a short mix of copies, events and all-reduce)',
    );
  },
  examples: (name) => [
    name,
    `${name} --dir /tmp/run1 -- bench allreduce --ranks 4 -b 1M -e 1M`,
    `${name} -- python train.py   (prints the msprof line to use)`,
  ],
  usesFile: (path, { dir }) => isSameFile(path, join(dir, TRACE_FILE)),
  async run(context, flags, args) {
    const settings = resolveSettings(flags);
    // The command records its own options, and knows which of them are secret.
    delete context.report.options.args;
    refuseUnprofilable(context, settings, args);
    prepareFolder(settings.folder);
    Object.assign(context.report.options, { collect: settings.sources, metrics: settings.metrics });
    await profileWorkers(context, settings);
    if (context.wrapped) await context.wrapped.run();
    else await (await import('./profile/mix.ts')).runMix(context);
  },
};
