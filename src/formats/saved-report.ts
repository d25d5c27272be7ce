import { messageOf, usageError } from '../report/errors.ts';
import { type Report, SCHEMA_VERSION } from '../report/report.ts';
import { shellQuote } from '../report/text.ts';
import { MIB } from '../report/units.ts';
import { breadthProblem, nestingProblem } from './report-limits.ts';
import { schemaProblem } from './report-schema.ts';
import { readTextFile } from './text-file.ts';

const MAX_REPORT_BYTES = 256 * MIB;
const HOW_TO_MAKE_ONE = 'Give a file written by --output NAME.json or --json.';

function parseJson(text: string, path: string): unknown {
  if (text.trim() === '') throw usageError(`${path} is empty`, HOW_TO_MAKE_ONE);
  try {
    return JSON.parse(text);
  } catch (error) {
    const isLog = /data_size\(Bytes\)|algbw +busbw/.test(text);
    const importFirst = `Turn the log into a report first:\n  ascend-rt import ${shellQuote(path)} --output log.json`;
    if (isLog) throw usageError(`${path} is a benchmark's log, not a report`, importFirst);
    throw usageError(`${path} is not JSON: ${messageOf(error).replace(/\s+/g, ' ')}`, HOW_TO_MAKE_ONE);
  }
}

/** A report that any release with this schema version saved. Fields and row kinds that we do not know are kept. */
export function readSavedReport(path: string): Report {
  const value = parseJson(readTextFile(path, MAX_REPORT_BYTES), path);
  const version = (value as Partial<Report> | null)?.schemaVersion;
  if (version === undefined) {
    throw usageError(`${path} is not an ascend-rt report: it has no schemaVersion`, HOW_TO_MAKE_ONE);
  }
  if (typeof version === 'number' && version > SCHEMA_VERSION) {
    const message = `${path} has schemaVersion ${version}, but this ascend-rt reads ${SCHEMA_VERSION}`;
    throw usageError(message, 'Upgrade ascend-rt to the release that wrote it, or a later one.');
  }
  const problem = nestingProblem(value) ?? schemaProblem(value) ?? breadthProblem(value as Report);
  if (problem) throw usageError(`${path} is not a valid report: ${problem}`, HOW_TO_MAKE_ONE);
  return value as Report;
}
