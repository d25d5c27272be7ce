import { closeSync, openSync, readSync, unlinkSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { environmentError } from '../report/errors.ts';
import { decodeStatusRecord, RECORD_BYTES, type StatusRecord, WORD } from '../runtime/status-record.ts';

/** A container with a read-only root still has `/dev/shm`. */
const FOLDERS = ['/dev/shm', tmpdir()];

/** The file has no name beyond this function, so nothing is left however we end. */
function createUnnamed(folder: string): number {
  const path = join(folder, `ascend-rt-${process.pid}-${Math.random().toString(36).slice(2)}`);
  const descriptor = openSync(path, 'wx+', 0o600);
  try {
    unlinkSync(path);
    // Written now, so that a full disk is an error here and not a bus error in the worker.
    writeSync(descriptor, Buffer.alloc(RECORD_BYTES));
    return descriptor;
  } catch (error) {
    closeSync(descriptor);
    throw error;
  }
}

function createInAnyFolder(): number {
  for (const folder of FOLDERS) {
    try {
      return createUnnamed(folder);
    } catch {
      // The next folder may do.
    }
  }
  const advice = 'Set TMPDIR to a folder that can be written.';
  throw environmentError('no-temporary-folder', `cannot write to ${FOLDERS.join(' or ')}`, advice);
}

/** The supervisor's end of a worker's status record. */
export class RecordFile {
  readonly descriptor: number = createInAnyFolder();
  private readonly bytes = Buffer.alloc(RECORD_BYTES);
  private closed = false;

  /** After `close`, what was last there. */
  read(): StatusRecord {
    if (!this.closed) readSync(this.descriptor, this.bytes, 0, RECORD_BYTES, 0);
    return decodeStatusRecord(this.bytes);
  }

  cancel(): void {
    if (!this.closed) writeSync(this.descriptor, Uint32Array.of(1), 0, 4, WORD.cancelled * 4);
  }

  close(): void {
    if (this.closed) return;
    this.read();
    this.closed = true;
    closeSync(this.descriptor);
  }
}
