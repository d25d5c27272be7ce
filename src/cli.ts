import { refuseOverwriting } from './cli/overwriting.ts';
import { guessCommand, type Invocation, ownWords, parseCommandLine, wrappedWords } from './cli/parse.ts';
import { Publisher } from './cli/publisher.ts';
import { Run } from './cli/run.ts';
import type { Context } from './commands/shared/command.ts';
import { type GlobalFlags, type GlobalOptions, resolveGlobalOptions } from './commands/shared/global-options.ts';
import { environmentError } from './report/errors.ts';

/** A line that does not parse must still get its JSON, so this much is read without the parser. */
function asksForJson(argv: string[]): boolean {
  return / (--json|--format[ =]json) /.test(` ${ownWords(argv).join(' ')} `);
}

function mergeGlobalFlags(outer: GlobalFlags, inner: GlobalFlags = {}): GlobalFlags {
  const both = (name: 'output' | 'fault'): string[] | undefined =>
    outer[name] && inner[name] ? [...outer[name], ...inner[name]] : (outer[name] ?? inner[name]);
  return {
    ...outer,
    ...inner,
    color: outer.color && inner.color !== false,
    output: both('output'),
    fault: both('fault'),
  };
}

/** The options that shape a measurement, as opposed to where its report goes. */
function recordedOptions(global: GlobalOptions, { definition, flags, args }: Invocation): Record<string, unknown> {
  const { format, outputs, color, debug, ...shaping } = global;
  return { ...(definition.uses === 'files' ? {} : shaping), ...flags, ...(args.length > 0 ? { args } : {}) };
}

function start(context: Context, invocation: Invocation): Promise<void> {
  const { command, definition, flags, args } = invocation;
  if (process.platform !== 'linux' && (definition.uses === 'devices' || definition.uses === 'simulator')) {
    const advice = 'Run it on Linux. compare, explain, import, model, profile summary and report work anywhere.';
    throw environmentError('unsupported-system', `${command} needs Linux, but this is ${process.platform}`, advice);
  }
  context.report.command = command;
  Object.assign(context.report.options, recordedOptions(context.global, invocation));
  return definition.run(context, flags, args);
}

async function main(argv: string[]): Promise<number> {
  const publisher = new Publisher();
  if (asksForJson(argv)) publisher.format = 'json';
  const run = new Run(guessCommand(argv), publisher);
  return run.execute(async () => {
    const invocation = await parseCommandLine(argv);
    if (!invocation) return run.endWithoutReport(0);
    const { command, definition, args } = invocation;
    const innerWords = definition.wrapsCommand ? wrappedWords(args) : undefined;
    const inner = innerWords && (await parseCommandLine(innerWords));
    if (innerWords && !inner) return run.endWithoutReport(0);
    const global = resolveGlobalOptions(
      mergeGlobalFlags(invocation.globalFlags, inner?.globalFlags),
      command,
      definition.uses,
    );
    publisher.format = global.format;
    publisher.color = global.color;
    for (const each of inner ? [invocation, inner] : [invocation]) await refuseOverwriting(global, each);
    const outputError = publisher.setFiles(global.outputs);
    if (outputError && !('launcher' in (inner ?? invocation).flags)) throw outputError;
    if (!definition.handlesSignals) run.stopOnSignals();
    if (global.deadlineMs !== undefined) run.stopAfter(global.deadlineMs);
    const contextFor = (name: string): Context => ({ ...run.contextFor(name, global), outputError });
    const wrapped = inner && { command: inner.command, run: () => start(contextFor(inner.command), inner) };
    await start({ ...contextFor(command), wrapped }, invocation);
  });
}

// A failed write is reported where it is made; unheard, the same error would also end the process.
process.stdout.on('error', () => {});
process.stderr.on('error', () => {});
// Exiting outright is what keeps a worker that cannot be killed from holding us up.
main(process.argv.slice(2)).then((exitCode) => process.exit(exitCode));
