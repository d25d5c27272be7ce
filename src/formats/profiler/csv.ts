import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { CsvError, type Options, parse } from 'csv-parse';
import { parse as parseText } from 'csv-parse/sync';
import { fileProblem, ToolError, usageError } from '../../report/errors.ts';
import { KIB } from '../../report/units.ts';
import { type Dialect, type Entry, entryOf, namesWork } from './entries.ts';
import { type DecimalMark, decimalMarkOf } from './numbers.ts';
import { type Layout, layoutOf } from './tables.ts';

const HEAD_BYTES = 64 * KIB;
const MAX_TITLE_LINES = 50;
/** An operator with thousands of inputs lists the shape of each. */
const MAX_ROW_BYTES = 1024 * KIB;
const FIRST_ENTRIES = 5;
const DELIMITERS = [',', ';', '\t', '|'];
const LENIENT: Options = { relax_column_count: true, relax_quotes: true, skip_records_with_error: true };

/** A profiler table whose header has been found. */
export interface ProfileFile extends Dialect {
  path: string;
  delimiter: string;
  headerLine: number;
  /** Enough to recognise these tasks in another file. */
  firstEntries: Entry[];
}

export interface RowCounts {
  rows: number;
  /** Rows that name a task or call but not its time. */
  untimedRows: number;
  /** The last row stops short, as when a copy was interrupted, and was left out. */
  cutShort: boolean;
}

function findHeader(lines: string[]): { layout: Layout; delimiter: string; headerLine: number } | undefined {
  for (const [index, line] of lines.slice(0, MAX_TITLE_LINES).entries()) {
    for (const delimiter of DELIMITERS) {
      const [header = []] = parseText(line, { ...LENIENT, delimiter });
      const layout = layoutOf(header);
      if (layout) return { layout, delimiter, headerLine: index + 1 };
    }
  }
  return undefined;
}

/** Start times are no evidence: their trailing tab makes a spreadsheet keep them as text. */
function decimalMarkIn(records: string[][], layout: Layout, delimiter: string): DecimalMark | undefined {
  const columns = [layout.time, layout.min, layout.max].flatMap((column) => column?.index ?? []);
  const times = records.flatMap((record) => columns.map((index) => record[index]?.trim() ?? ''));
  const proven = new Set(times.flatMap((time) => decimalMarkOf(time) ?? []));
  if (proven.size > 0) return proven.size === 1 ? [...proven][0] : undefined;
  if (!times.some((time) => time.includes(','))) return '.';
  return delimiter === ',' || times.some((time) => time.includes('.')) ? undefined : ',';
}

function firstEntriesIn(records: string[][], dialect: Dialect): Entry[] {
  try {
    return records.slice(0, FIRST_ENTRIES).flatMap((record) => entryOf(record, dialect) ?? []);
  } catch (error) {
    // Reading the whole file meets the same row, and can say where it is.
    if (error instanceof ToolError) return [];
    throw error;
  }
}

function isBlank(record: string[]): boolean {
  return record.every((field) => field.trim() === '');
}

/** Finds out which table a file holds, and how it was saved; `undefined` when it is none that we read. */
export async function inspectProfileFile(path: string, folderDevice: number | null): Promise<ProfileFile | undefined> {
  const head = await buffer(createReadStream(path, { end: HEAD_BYTES - 1 })).catch((error) => {
    throw usageError(`cannot read ${path}: ${fileProblem(error)}`);
  });
  const lines = new TextDecoder().decode(head).split(/\r\n|\r|\n/);
  if (head.length === HEAD_BYTES) lines.pop();
  const header = findHeader(lines);
  if (!header) return undefined;
  const { layout, delimiter, headerLine } = header;
  const body = parseText(lines.slice(headerLine).join('\n'), { ...LENIENT, delimiter });
  const records = body.filter((record) => !isBlank(record));
  const dialect = { layout, folderDevice, decimalMark: decimalMarkIn(records, layout, delimiter) };
  return { ...dialect, path, delimiter, headerLine, firstEntries: firstEntriesIn(records, dialect) };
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
      throw usageError(problem, "Use the profiler's own file, or export it again.");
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
