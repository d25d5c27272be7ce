import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { CsvError, parse } from 'csv-parse';
import { fileProblem, ToolError, usageError } from '../../report/errors.ts';
import { KIB } from '../../report/units.ts';
import { type Entry, EXPORT_AGAIN, entryOf, isBlank, namesWork } from './entries.ts';
import type { ProfileFile } from './inspect.ts';
import type { Layout } from './tables.ts';

/** An operator with thousands of inputs lists the shape of each. */
const MAX_ROW_BYTES = 1024 * KIB;

export interface RowCounts {
  rows: number;
  /** Rows that name a task or call but not its time. */
  untimedRows: number;
  /** The last row stops short, as when a copy was interrupted, and was left out. */
  cutShort: boolean;
}

function lastColumnRead({ name, time, device, type, core, count, start, min, max }: Layout): number {
  const indexes = [name, time.index, device, type, core, count, start?.index, min?.index, max?.index];
  return Math.max(...indexes.map((index) => index ?? 0));
}

function located(error: unknown, path: string, line: number): ToolError {
  if (error instanceof ToolError) {
    return usageError(`${path}, line ${line}: ${error.message}`, error.findings[0]?.advice);
  }
  if (error instanceof CsvError) {
    return usageError(`${path} is not valid CSV: ${error.message.slice(0, 200)}`, "Use the profiler's own file.");
  }
  return usageError(`cannot read ${path}: ${fileProblem(error)}`);
}

/** Streams every entry to `take`, holding no more than a chunk of the file. */
export async function readEntries(file: ProfileFile, take: (entry: Entry) => void): Promise<RowCounts> {
  const { path, layout, delimiter, headerLine } = file;
  const neededFields = lastColumnRead(layout) + 1;
  const counts = { rows: 0, untimedRows: 0, cutShort: false };

  function takeRecord(record: string[]): void {
    // Slices joined with cat repeat their header.
    if (isBlank(record) || record[layout.name] === layout.header[layout.name]) return;
    const hasSurplus = record.length > layout.header.length && !isBlank(record.slice(layout.header.length));
    if (counts.cutShort || hasSurplus) {
      const problem = hasSurplus ? 'this row has more fields than the header' : 'the row before lacks fields';
      throw usageError(problem, EXPORT_AGAIN);
    }
    counts.cutShort = record.length < neededFields;
    if (counts.cutShort) return;
    counts.rows++;
    const entry = entryOf(record, file);
    if (entry) take(entry);
    else if (namesWork(record, layout)) counts.untimedRows++;
  }

  const parser = parse({
    bom: true,
    delimiter,
    from_line: headerLine,
    record_delimiter: ['\n', '\r\n', '\r'],
    relax_column_count: true,
    relax_quotes: true,
    skip_empty_lines: true,
    max_record_size: MAX_ROW_BYTES,
  });
  // A flowing stream hands over each record as it is parsed, so the parser's line is the record's.
  parser.on('data', (record: string[]) => {
    try {
      if (!parser.destroyed) takeRecord(record);
    } catch (error) {
      parser.destroy(located(error, path, parser.info.lines));
    }
  });
  await pipeline(createReadStream(path), parser).catch((error) => {
    throw error instanceof ToolError ? error : located(error, path, parser.info.lines);
  });
  return counts;
}
