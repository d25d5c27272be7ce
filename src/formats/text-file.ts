import { closeSync, openSync, readSync } from 'node:fs';
import { fileProblem, ToolError, usageError } from '../report/errors.ts';
import { formatBytes, MIB } from '../report/units.ts';

export const STANDARD_INPUT = '-';
const STANDARD_INPUT_DESCRIPTOR = 0;

/** Reads by chunks, since a pipe such as `<(command)` has no size to ask for. */
function readAtMost(path: string, maxBytes: number): Buffer {
  const file = path === STANDARD_INPUT ? STANDARD_INPUT_DESCRIPTOR : openSync(path, 'r');
  try {
    const chunks: Buffer[] = [];
    for (let totalBytes = 0; totalBytes <= maxBytes; ) {
      const chunk = Buffer.allocUnsafe(MIB);
      const readBytes = readSync(file, chunk);
      if (readBytes === 0) return Buffer.concat(chunks);
      chunks.push(Buffer.from(chunk.subarray(0, readBytes)));
      totalBytes += readBytes;
    }
    throw usageError(`${path} is larger than ${formatBytes(maxBytes)}`, 'Check that it is the file that you meant.');
  } finally {
    if (path !== STANDARD_INPUT) closeSync(file);
  }
}

/** A user's UTF-8 file, or standard input for `-`, without its byte order mark. */
export function readTextFile(path: string, maxBytes: number): string {
  try {
    const text = new TextDecoder().decode(readAtMost(path, maxBytes));
    if (text.includes('\0')) throw usageError(`${path} is not UTF-8 text`, 'Unpack it, or save it as UTF-8.');
    return text;
  } catch (error) {
    throw error instanceof ToolError ? error : usageError(`cannot read ${path}: ${fileProblem(error)}`);
  }
}
