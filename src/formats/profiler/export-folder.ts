import { existsSync, readdirSync, realpathSync, type Stats, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { fileProblem, usageError } from '../../report/errors.ts';

const MAX_DEPTH = 12;
const MAX_ENTRIES = 1_000_000;
const TORCH_OUTPUT = 'ASCEND_PROFILER_OUTPUT';
const PART_OF_A_RUN = /^(mindstudio_profiler_output|ascend_profiler_output|summary|host|device_\d+)$/i;
const RAW_FOLDER = /^PROF_/;

export interface ExportContents {
  csvFiles: string[];
  /** What the profiler itself writes, before `msprof --export`. */
  rawFolders: string[];
}

/** Where a file stands in an export, as far as its path tells. */
export interface Place {
  /** The folder of the profiled process. Files of one run may be views of the same tasks. */
  run: string;
  /** What the slices of one table share. */
  series: string;
  slice: number | null;
  device: number | null;
}

function statOf(path: string): Stats {
  try {
    return statSync(path);
  } catch (error) {
    throw usageError(`cannot read ${path}: ${fileProblem(error)}`);
  }
}

/** The CSV files at or below `path`. Links are followed, and no folder is entered twice. */
export function listExport(path: string): ExportContents {
  const stats = statOf(path);
  if (stats.isFile()) return { csvFiles: [path], rawFolders: [] };
  if (!stats.isDirectory()) throw usageError(`${path} is neither a file nor a folder`, 'Save it to a file first.');
  const contents: ExportContents = { csvFiles: [], rawFolders: [] };
  const entered = new Set<string>();
  let entriesSeen = 0;

  function visit(folder: string, depth: number): void {
    const realFolder = realpathSync.native(folder);
    if (entered.has(realFolder)) return;
    entered.add(realFolder);
    if (RAW_FOLDER.test(basename(resolve(folder)))) contents.rawFolders.push(folder);
    const entries = readdirSync(folder, { withFileTypes: true });
    entriesSeen += entries.length;
    if (depth > MAX_DEPTH || entriesSeen > MAX_ENTRIES) {
      const excess = depth > MAX_DEPTH ? `is over ${MAX_DEPTH} folders deep` : 'holds over a million files';
      throw usageError(`${path} ${excess}`, "Name the profile's own folder.");
    }
    // Hidden files include the ._ twins that macOS adds and the locks of spreadsheets.
    for (const entry of entries.filter(({ name }) => !/^(\.|~\$)/.test(name))) {
      const child = join(folder, entry.name);
      const isFolder = entry.isSymbolicLink() ? existsSync(child) && statOf(child).isDirectory() : entry.isDirectory();
      if (isFolder) visit(child, depth + 1);
      else if (/\.csv$/i.test(entry.name) && statOf(child).isFile()) contents.csvFiles.push(child);
    }
  }

  try {
    visit(path, 0);
  } catch (error) {
    const folder = (error as NodeJS.ErrnoException).path;
    throw folder ? usageError(`cannot read ${folder}: ${fileProblem(error)}`) : error;
  }
  return contents;
}

function runFolderOf(folder: string): string {
  const parent = dirname(folder);
  if (PART_OF_A_RUN.test(basename(folder))) return runFolderOf(parent);
  // torch_npu keeps CANN's export beside its own copy of it.
  return RAW_FOLDER.test(basename(folder)) && existsSync(join(parent, TORCH_OUTPUT)) ? parent : folder;
}

export function placeOf(path: string): Place {
  const folder = dirname(resolve(path));
  const [, stem, slice] = /^(.*)_slice_(\d+)/i.exec(basename(path)) ?? [];
  const [, device] = /\/device_(\d+)(\/summary)?$/i.exec(folder) ?? [];
  return {
    run: runFolderOf(folder),
    series: stem === undefined ? path : join(dirname(path), `${stem}_slice_*`),
    slice: slice === undefined ? null : Number(slice),
    device: device === undefined ? null : Number(device),
  };
}
