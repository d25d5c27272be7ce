import { fileProblem } from '../../report/errors.ts';
import { DisagreementWatch } from './disagreements.ts';
import { FileScan } from './file-scan.ts';
import { LineSplitter } from './line-splitter.ts';
import type { Skipped } from './sources.ts';
import type { Tally } from './tally.ts';

/** What a set of logs holds, before any judgement of which error came first. */
export class LogScan {
  /** One list for each file that had a failure, in the order read. */
  readonly talliesByFile: Tally[][] = [];
  readonly disagreements = new DisagreementWatch();
  /** Files that could not be read, or not to their end. */
  readonly skipped: Skipped[] = [];
  files = 0;
  lines = 0;
  errorLines = 0;

  /** Errors with a time before `sinceMs` are left out. */
  constructor(private readonly sinceMs?: number) {}

  async read(file: string, chunks: AsyncIterable<string> | Iterable<string>): Promise<void> {
    const scan = new FileScan(file, this.disagreements, this.sinceMs);
    const splitter = new LineSplitter((text, line) => scan.readLine(text, line));
    let isWhole = true;
    for await (const chunk of untilFailure(chunks)) {
      if (typeof chunk === 'string') splitter.write(chunk);
      else {
        isWhole = false;
        this.skipped.push({ path: file, reason: fileProblem(chunk.error) });
      }
    }
    splitter.end();
    if (isWhole || splitter.lines > 0) this.files++;
    this.lines += splitter.lines;
    this.errorLines += scan.errorLines;
    const tallies = scan.finish();
    if (tallies.length > 0) this.talliesByFile.push(tallies);
  }
}

/** Ends with the error of a failed read, so that it is not confused with an error in handling a chunk. */
async function* untilFailure(
  chunks: AsyncIterable<string> | Iterable<string>,
): AsyncGenerator<string | { error: unknown }> {
  try {
    yield* chunks;
  } catch (error) {
    yield { error };
  }
}
