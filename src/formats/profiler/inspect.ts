import { createReadStream, statSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { type Options, parse as parseText } from 'csv-parse/sync';
import { groupBy } from '../../report/collections.ts';
import { fileProblem, ToolError, usageError } from '../../report/errors.ts';
import { KIB } from '../../report/units.ts';
import { type Dialect, type Entry, entryOf, isBlank } from './entries.ts';
import { type DecimalMark, decimalMarkOf } from './numbers.ts';
import { type Layout, layoutOf } from './tables.ts';

const HEAD_BYTES = 64 * KIB;
const MAX_TITLE_LINES = 50;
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
  /** The first entry of each device that the file's head shows. */
  firstOfDevices: Entry[];
  bytes: number;
}

function findHeader(lines: string[]): { layout: Layout; delimiter: string; headerLine: number } | undefined {
  for (const [index, line] of lines.slice(0, MAX_TITLE_LINES).entries()) {
    // In UTF-16 the names would still match, and then no row would.
    if (line.includes('\0')) continue;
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

function entriesIn(records: string[][], dialect: Dialect): Entry[] {
  try {
    return records.flatMap((record) => entryOf(record, dialect) ?? []);
  } catch (error) {
    // Reading the whole file meets the same row, and can say where it is.
    if (error instanceof ToolError) return [];
    throw error;
  }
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
  const filledLines = lines.slice(headerLine).filter((line) => line.trim());
  const body = parseText(filledLines.join('\n'), { ...LENIENT, delimiter });
  const records = body.filter((record) => !isBlank(record));
  const dialect = { layout, folderDevice, decimalMark: decimalMarkIn(records, layout, delimiter) };
  const firstEntries = entriesIn(records.slice(0, FIRST_ENTRIES), dialect);
  const firstOfDevices = [...groupBy(entriesIn(records, dialect), ({ device }) => device).values()].map(
    ([first]) => first,
  );
  return { ...dialect, path, delimiter, headerLine, firstEntries, firstOfDevices, bytes: statSync(path).size };
}
