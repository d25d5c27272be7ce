import { createReadStream, readdirSync, realpathSync, type Stats, statSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline, type Readable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { createGunzip } from 'node:zlib';
import { STANDARD_INPUT } from '../../formats/text-file.ts';
import { fileProblem, usageError } from '../../report/errors.ts';
import { KIB } from '../../report/units.ts';

const MAX_FILES = 100_000;
const MAX_DEPTH = 32;

const READ_BYTES = 256 * KIB;
/** Larger strings go to a part of V8's heap that is much slower to allocate from. */
const CHUNK_BYTES = 32 * KIB;
const SAMPLE_CHARS = 4096;
const MAX_CONTROL_SHARE = 0.02;
/** Runs, since a log that was truncated while open starts with one long run of NULs. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what tells a binary file from text
const CONTROL_RUNS = /[\x00-\x06\x0e-\x1a]+/g;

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

function open(path: string): Readable {
  if (path === STANDARD_INPUT) return process.stdin;
  const file = createReadStream(path, { highWaterMark: READ_BYTES });
  // A failure of either stream reaches whoever reads the last.
  return path.endsWith('.gz') ? pipeline(file, createGunzip({ chunkSize: CHUNK_BYTES }), () => {}) : file;
}

function isBinary(text: string): boolean {
  const sample = text.slice(0, SAMPLE_CHARS);
  const runs = sample.match(CONTROL_RUNS)?.length ?? 0;
  return runs > 1 && runs > sample.length * MAX_CONTROL_SHARE;
}

/** A log's text, chunk by chunk. */
export async function* chunksOf(path: string): AsyncGenerator<string> {
  const decoder = new StringDecoder();
  let isFirst = true;
  for await (const bytes of open(path) as AsyncIterable<Buffer>) {
    for (let start = 0; start < bytes.length; start += CHUNK_BYTES) {
      const chunk = decoder.write(bytes.subarray(start, start + CHUNK_BYTES));
      if (isFirst && isBinary(chunk)) throw new Error('it is not UTF-8 text');
      yield isFirst ? chunk.replace(/^\uFEFF/, '') : chunk;
      isFirst = false;
    }
  }
}
