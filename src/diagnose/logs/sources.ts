import { readdirSync, realpathSync, type Stats, statSync } from 'node:fs';
import { join } from 'node:path';
import { STANDARD_INPUT } from '../../formats/text-file.ts';
import { fileProblem, usageError } from '../../report/errors.ts';

const MAX_FILES = 100_000;
const MAX_DEPTH = 32;

export interface Skipped {
  path: string;
  reason: string;
}

export interface Listing {
  files: string[];
  skipped: Skipped[];
}

/** Finds the files below some paths, each once however many links lead to it. */
class Walk implements Listing {
  readonly files: string[] = [];
  readonly skipped: Skipped[] = [];
  private readonly visited = new Set<string>();

  visitNamed(path: string): void {
    if (path === STANDARD_INPUT) {
      if (!this.files.includes(path)) this.files.push(path);
      return;
    }
    try {
      const stats = statSync(path);
      if (stats.isCharacterDevice() || stats.isBlockDevice()) throw new Error('it is a device');
      // A pipe such as <(dmesg) has no real path.
      if (stats.isFile() || stats.isDirectory()) this.visit(path, stats, 0);
      else this.files.push(path);
    } catch (error) {
      this.skipped.push({ path, reason: fileProblem(error) });
    }
  }

  private visit(path: string, stats: Stats, depth: number): void {
    const realPath = realpathSync.native(path);
    if (this.visited.has(realPath)) return;
    this.visited.add(realPath);
    if (stats.isFile()) this.files.push(path);
    if (!stats.isDirectory()) return;
    if (depth >= MAX_DEPTH) throw new Error(`it is more than ${MAX_DEPTH} folders deep`);
    for (const name of readdirSync(path).sort()) {
      if (this.files.length > MAX_FILES) return;
      this.visitFound(join(path, name), depth + 1);
    }
  }

  private visitFound(path: string, depth: number): void {
    try {
      this.visit(path, statSync(path), depth);
    } catch (error) {
      const isLoop = (error as NodeJS.ErrnoException).code === 'ELOOP';
      this.skipped.push({ path, reason: isLoop ? 'its link leads back to itself' : fileProblem(error) });
    }
  }
}

export function listLogs(paths: readonly string[]): Listing {
  const walk = new Walk();
  for (const path of paths) walk.visitNamed(path);
  if (walk.files.length > MAX_FILES) {
    throw usageError(`there are more than ${MAX_FILES} files to read`, "Name the folder of one job's logs.");
  }
  return walk;
}
