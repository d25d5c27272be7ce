import { accessSync, constants, existsSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { environmentError, fileProblem, usageError } from '../report/errors.ts';

/** Where the bytes must go. A rename would replace a link, pipe or device rather than write to it. */
function destinationOf(path: string): { path: string; replaceable: boolean } {
  const existing = statSync(path, { throwIfNoEntry: false });
  if (!existing) return { path, replaceable: true };
  if (existing.isDirectory()) throw Object.assign(new Error(path), { code: 'EISDIR' });
  return existing.isFile() ? { path: realpathSync(path), replaceable: true } : { path, replaceable: false };
}

/** The same for every path to one file, also before the file is made. */
export function identityOf(path: string): string {
  if (!existsSync(path))
    return dirname(path) === path ? path : join(identityOf(dirname(resolve(path))), basename(path));
  const { dev, ino } = statSync(path);
  return `${dev}:${ino}`;
}

export function isSameFile(a: string, b: string): boolean {
  return identityOf(a) === identityOf(b);
}

/** Refuses a file that could not be written, before any time is spent on measuring. */
export function requireWritable(path: string): void {
  try {
    const destination = destinationOf(path);
    accessSync(destination.replaceable ? dirname(destination.path) : destination.path, constants.W_OK);
  } catch (error) {
    throw usageError(`cannot write ${path}: ${fileProblem(error)}`, 'Make its folder, or choose another path.');
  }
}

function replaceFile(path: string, content: string | Uint8Array): void {
  const draft = join(dirname(path), `.${basename(path).slice(-60)}.${process.pid}.tmp`);
  try {
    writeFileSync(draft, content, { flag: 'wx' });
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}

/** A reader sees the old file or the whole new one, never a part. */
export function writeFileAtomically(path: string, content: string | Uint8Array): void {
  try {
    const destination = destinationOf(path);
    if (destination.replaceable) replaceFile(destination.path, content);
    else writeFileSync(destination.path, content);
  } catch (error) {
    throw environmentError('output-failed', `cannot write ${path}: ${fileProblem(error)}`, 'Choose another path.');
  }
}
