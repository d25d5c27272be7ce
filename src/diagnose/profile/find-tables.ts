import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { TRACE_FILE } from '../../formats/chrome-trace.ts';
import { type ExportContents, listExport, placeOf } from '../../formats/profiler/export-folder.ts';
import { inspectProfileFile } from '../../formats/profiler/inspect.ts';
import { PROFILE_TABLES } from '../../formats/profiler/tables.ts';
import { type ToolError, usageError } from '../../report/errors.ts';
import { type Finding, warningFinding } from '../../report/findings.ts';
import type { PlacedFile } from './coverage.ts';
import { exportCommand } from './msprof.ts';

const EXPECTED = `one of ${PROFILE_TABLES.join(', ')}`;

function nothingToRead(path: string, { csvFiles, rawFolders }: ExportContents): ToolError {
  if (rawFolders.length > 0 && csvFiles.length === 0) {
    return usageError(`${path} holds raw profiler data, but no export`, `Export it first: ${exportCommand(path)}`);
  }
  if (existsSync(join(path, TRACE_FILE))) {
    const message = `${path} holds ${TRACE_FILE}, but none of the vendor's data, which only hardware gives`;
    return usageError(message, `Open ${TRACE_FILE} in Perfetto. Its summary is in the report of that profile run.`);
  }
  if (csvFiles[0] === path) {
    return usageError(`${path} has no header of a profiler table`, `Name ${EXPECTED}, as CSV in UTF-8.`);
  }
  return usageError(`${path} holds no profiler table`, `Name a folder with a CSV file of ${EXPECTED}.`);
}

function unreadTableWarning(path: string): Finding[] {
  if (!PROFILE_TABLES.some((table) => basename(path).toLowerCase().startsWith(table))) return [];
  const message = `${path} lacks the columns of its table and was left out`;
  return [warningFinding('profile-file-unread', message, "Use the profiler's own file, or save it as CSV in UTF-8.")];
}

/** The tables at or below `path`. A file that is named like one but is none goes to `warnings`. */
export async function findTables(path: string, warnings: Finding[]): Promise<PlacedFile[]> {
  const contents = listExport(path);
  const files: PlacedFile[] = [];
  for (const csvFile of contents.csvFiles) {
    const place = placeOf(csvFile);
    const file = await inspectProfileFile(csvFile, place.device);
    if (file) files.push({ ...file, ...place });
    else warnings.push(...unreadTableWarning(csvFile));
  }
  if (files.length === 0) throw nothingToRead(path, contents);
  return files;
}
