import { NAME_BYTES, NAME_OFFSET, RECORD_BYTES, WORD } from './status-record.ts';

/** A call's name, encoded once so that noting a call allocates nothing. */
export interface CallLabel {
  name: string;
  encoded: Uint8Array;
}

export interface CallObserver {
  /** `calls` is above 1 for a batch, which is seen once. */
  before(name: string, args: readonly unknown[], calls: number): void;
  after(name: string, result: unknown, calls: number): void;
}

export class CancelledError extends Error {}

export function callLabel(name: string): CallLabel {
  return { name, encoded: Buffer.from(`${name.slice(0, NAME_BYTES - 1)}\0`, 'latin1') };
}

/** Sees every runtime call of this process. The status record, `--debug` and tracing all hang off it. */
class CallMonitor {
  readonly observers: CallObserver[] = [];
  private bytes: Uint8Array = new Uint8Array(RECORD_BYTES);
  private words: Uint32Array = new Uint32Array(this.bytes.buffer);

  shareRecord(memory: ArrayBuffer): void {
    this.bytes = new Uint8Array(memory);
    this.words = new Uint32Array(memory);
  }

  /** The device that calls now concern. A backend sets it as it switches. */
  get device(): number | null {
    const stored = this.words[WORD.device] ?? 0;
    return stored === 0 ? null : stored - 1;
  }

  set device(id: number | null) {
    this.words[WORD.device] = id === null ? 0 : id + 1;
  }

  /** For long loops, which a signal handler could not interrupt. */
  throwIfCancelled(): void {
    if (this.words[WORD.cancelled] !== 0) throw new CancelledError('the run was stopped');
  }

  begin(label: CallLabel, args: readonly unknown[], calls: number): void {
    for (const observer of this.observers) observer.before(label.name, args, calls);
    this.bytes.set(label.encoded, NAME_OFFSET);
    this.words[WORD.steps] = ((this.words[WORD.steps] ?? 0) + 1) | 1;
  }

  end(label: CallLabel, result: unknown, calls: number): void {
    this.words[WORD.steps] = (this.words[WORD.steps] ?? 0) + 1;
    for (const observer of this.observers) observer.after(label.name, result, calls);
  }

  /** Notes something that is not in a call table, such as loading a library, which can hang or crash as well. */
  watch<Result>(name: string, args: readonly unknown[], work: () => Result): Result {
    const label = callLabel(name);
    this.begin(label, args, 1);
    try {
      return work();
    } finally {
      this.end(label, undefined, 1);
    }
  }
}

export const callMonitor: CallMonitor = new CallMonitor();
