import { existsSync } from 'node:fs';
import { chunksOf } from '../diagnose/logs/chunks.ts';
import { codeRows, looksLikeCode } from '../diagnose/logs/code-argument.ts';
import { diagnose } from '../diagnose/logs/diagnose.ts';
import { isRecognised } from '../diagnose/logs/recognise.ts';
import { LogScan } from '../diagnose/logs/scan.ts';
import { parseSinceMs } from '../diagnose/logs/since.ts';
import { listLogs, type Skipped } from '../diagnose/logs/sources.ts';
import { STANDARD_INPUT } from '../formats/text-file.ts';
import { usageError } from '../report/errors.ts';
import { type Finding, infoFinding, warningFinding } from '../report/findings.ts';
import { firstFew } from '../report/first-few.ts';
import { plural } from '../report/units.ts';
import type { CommandDefinition, Context } from './shared/command.ts';

interface Flags {
  since?: string;
}

const MAX_SKIPPED_NAMED = 3;
const WHAT_TO_GIVE = 'Give an error code, a text log, a folder of logs such as ~/ascend/log, or - for standard input.';

function describeSkipped(skipped: Skipped[]): string {
  const reasons = skipped.map(({ path, reason }) => `${path}: ${reason}`);
  return `cannot read ${firstFew(reasons, MAX_SKIPPED_NAMED, '; ')}`;
}

function noErrorFinding(lines: number, since: string | undefined): Finding {
  if (lines === 0) return warningFinding('empty-log', 'the input is empty', WHAT_TO_GIVE);
  const message = `no known error was found in these logs${since ? ` since ${since}` : ''}`;
  const advice = 'If the job failed, add the logs of the other ranks, the plog folder (~/ascend/log) and `dmesg -T`.';
  return infoFinding('no-error-found', message, advice);
}

/** A line that says nothing is more likely a mistyped path, and must not pass for a healthy log. */
function isPastedLine(word: string): boolean {
  return word.includes(' ') && !existsSync(word) && isRecognised(word);
}

async function explainLogs({ report, progress, signal }: Context, logs: string[], { since }: Flags): Promise<void> {
  const scan = new LogScan(since === undefined ? undefined : parseSinceMs(since));
  const pasted = logs.filter(isPastedLine);
  if (pasted.length > 0) await scan.read('the command line', [pasted.join('\n')]);
  const paths = logs.filter((word) => !pasted.includes(word));
  const listing = listLogs(paths);
  for (const [index, file] of listing.files.entries()) {
    signal.throwIfAborted();
    progress(`reading ${index + 1} of ${plural(listing.files.length, 'file')}`);
    await scan.read(file, chunksOf(file));
  }
  const skipped = [...listing.skipped, ...scan.skipped];
  const { files, lines, errorLines } = scan;
  if (files === 0) {
    throw usageError(skipped.length > 0 ? describeSkipped(skipped) : `there is no file in ${paths[0]}`, WHAT_TO_GIVE);
  }
  const { rows, findings } = diagnose(scan);
  report.results = report.results.concat(rows, { kind: 'logs', key: 'logs', files, lines, errorLines });
  if (rows.length === 0) report.findings.push(noErrorFinding(lines, since));
  report.findings.push(...findings);
  if (skipped.length > 0) report.findings.push(warningFinding('log-skipped', describeSkipped(skipped)));
}

export const command: CommandDefinition<Flags> = {
  uses: 'files',

  configure(command): void {
    command
      .description(
        'Say what an error code means, or find the first real error in logs, with its causes and their cures.',
      )
      .argument(
        '[code-or-log...]',
        'an error code, a quoted line, a log file, a folder of logs, or - for standard input',
      )
      .option(
        '--since <time>',
        'ignore errors before a time such as "2025-11-18 09:30", or older than a duration such as 2h',
      );
  },

  examples: (name) => [
    `${name} 507899`,
    `${name} EI0006 0x80E01801 -8020`,
    `${name} job.log ~/ascend/log --since 2h`,
    `${name} job.log <(dmesg -T)`,
  ],

  async run(context, flags, args): Promise<void> {
    if (args.length === 0 && process.stdin.isTTY) throw usageError('there is nothing to explain', WHAT_TO_GIVE);
    const inputs = args.length > 0 ? [...new Set(args)] : [STANDARD_INPUT];
    context.report.options.inputs = inputs;
    // A file may be named like a code, such as a job's number.
    const codes = new Set(inputs.filter((word) => looksLikeCode(word) && !existsSync(word)));
    for (const code of codes) context.report.results.push(...codeRows(code));
    const logs = inputs.filter((word) => !codes.has(word));
    if (logs.length > 0) await explainLogs(context, logs, flags);
  },
};
