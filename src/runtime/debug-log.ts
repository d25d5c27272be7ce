import type { CallObserver } from './call-monitor.ts';

function describeValue(value: unknown): string {
  if (typeof value === 'bigint') return `0x${value.toString(16)}`;
  if (ArrayBuffer.isView(value)) return `<${value.byteLength} bytes>`;
  return JSON.stringify(value) ?? 'done';
}

/** A line as each call begins, so that the last one shows a hang, and a line with its result. */
export function debugLog(writeLine: (line: string) => void): CallObserver {
  let startedMs = 0;
  return {
    before(name, args, calls) {
      writeLine(`${name}(${args.map(describeValue).join(', ')})${calls === 1 ? '' : ` x ${calls}`}`);
      startedMs = performance.now();
    },
    after(name, result) {
      writeLine(`${name} -> ${describeValue(result)} in ${(performance.now() - startedMs).toFixed(3)} ms`);
    },
  };
}
