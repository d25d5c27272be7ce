import { readSync } from 'node:fs';
import koffi from 'koffi';
import { environmentError } from '../../report/errors.ts';

const STDOUT = 1;
const KEPT_BYTES = 200;

/** The start of what native code writes to this process's standard output during `work`. */
export function captureStdout(work: () => void): string {
  const libc = koffi.load(null);
  const redirect = libc.func('int dup2(int, int)');
  const file = libc.func('void *tmpfile()')();
  if (file === null) throw environmentError('no-temporary-folder', 'cannot write to /tmp');
  const descriptor: number = libc.func('int fileno(void *)')(file);
  const original: number = libc.func('int dup(int)')(STDOUT);
  redirect(descriptor, STDOUT);
  try {
    work();
  } finally {
    libc.func('int fflush(void *)')(null);
    redirect(original, STDOUT);
  }
  const start = Buffer.alloc(KEPT_BYTES);
  return start.toString('utf8', 0, readSync(descriptor, start, 0, KEPT_BYTES, 0));
}
