import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { vi } from 'vitest';

function readOrEmpty(path) {
  try {
    return readFileSync(path, 'latin1');
  } catch {
    return '';
  }
}

/** Marks one run's processes through their environment, so that a test can find its own and no others. */
export function processMarker() {
  const mark = randomUUID();
  const pids = () =>
    readdirSync('/proc')
      .filter((name) => /^\d+$/.test(name) && readOrEmpty(`/proc/${name}/environ`).includes(mark))
      .map(Number);
  return { env: { TEST_RUN_MARK: mark }, pids };
}

export function eventually(check, timeoutMs = 30_000) {
  return vi.waitFor(check, { timeout: timeoutMs, interval: 25 });
}
