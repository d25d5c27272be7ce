import type { Command } from 'commander';
import type { Renderer } from '../../render/formats.ts';
import type { Report } from '../../report/report.ts';
import type { GlobalOptions } from './global-options.ts';

/** What a running command is given. It adds rows and findings to `report` as it goes, so a failure keeps them. */
export interface Context {
  /** The command's full name, such as `bench allreduce`, whatever alias was typed. */
  readonly command: string;
  readonly global: GlobalOptions;
  /** `options` starts as the flags given. `status` is worked out from the findings at the end. */
  readonly report: Report;
  /** Aborted by Ctrl-C, SIGTERM or `--deadline`. The CLI does not wait for the command to notice. */
  readonly signal: AbortSignal;
  /** The command after `--`, for a definition that `wrapsCommand`, when it is one of ours. */
  readonly wrapped?: { command: string; run(): Promise<void> };
  /** Why `--output` cannot be written. Only node 0 writes, so a command of many nodes throws this once it knows. */
  readonly outputError?: unknown;
  /** One transient line on a terminal; nothing when piped. */
  progress(text: string): void;
  /** Runs once the command has ended, however it ended, last registered first. It may add to the report. */
  defer(cleanUp: () => void | Promise<void>): void;
  /** Runs after all the clean-ups, when no more findings will come. */
  afterCleanUp(finish: () => void): void;
  /** Runs once the status is known and the report is written. */
  afterReport(listener: (exitCode: number, report: Report) => void | Promise<void>): void;
  /** For `--watch`: prints the report so far and empties it. */
  emitSnapshot(): Promise<void>;
  /** Replaces the table on stdout, unless the user chose a format. */
  replaceTable(render: Renderer): void;
  /** Shows a saved report as it is in place of this run's, and exits 0. */
  showSaved(report: Report): void;
  /** Ends with this exit code and no report, because another program or node speaks for this one. */
  endWithoutReport(exitCode: number): void;
}

/** Each file in `src/commands/` exports one of these as `command`. */
export interface CommandDefinition<Flags = never> {
  /** Declares the description, arguments and flags. `name` is the full name. */
  configure(command: Command, name: string): void;
  /** Lines to type, without the program's name, shown under the help. */
  examples(name: string): string[];
  run(context: Context, flags: Flags, args: string[]): Promise<void>;
  /** Which of the runtime options it heeds; the others are a usage error. */
  uses: 'devices' | 'simulator' | 'machine' | 'files';
  /** Whether it reads or makes this file, though no argument names it outright. `--output` must leave it alone. */
  usesFile?(path: string, flags: Flags, args: string[]): boolean | Promise<boolean>;
  wrapsCommand?: boolean;
  /** It forwards SIGINT and SIGTERM itself, so the CLI leaves them alone. */
  handlesSignals?: boolean;
}
