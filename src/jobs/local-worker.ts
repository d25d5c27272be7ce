import { type ChildProcess, spawn } from 'node:child_process';
import { join } from 'node:path';
import type { WorkerSettings } from '../bench/workbench.ts';
import { packageRoot } from '../install/package.ts';
import { errorFinding } from '../report/findings.ts';
import { printable } from '../report/text.ts';
import type { Activity, Failure, Reply, Request, WorkerLink } from './protocol.ts';
import { RecordFile } from './record-file.ts';
import { within } from './waiting.ts';

const ENTRY = join(packageRoot, 'dist/worker.cjs');
const WATCH_INTERVAL_MS = 100;
/** Lets a wait that has its own timeout report first. */
const WATCHDOG_MARGIN_MS = 200;
/** Starting Node is not the vendor's doing, and is slow when sixteen start at once on a few cores. */
const MIN_START_ALLOWANCE_MS = 30_000;
const EXIT_WAIT_MS = 3000;
/** A process stuck in the driver ignores even SIGKILL. */
const KILL_WAIT_MS = 700;
const OUTPUT_DRAIN_MS = 100;
const KEPT_OUTPUT_CHARACTERS = 2000;

/** A worker process on this node, and the watchdog over it. */
export class LocalWorker implements WorkerLink {
  private readonly record = new RecordFile();
  private readonly child: ChildProcess;
  private readonly gone: Promise<true>;
  private readonly watchdog: NodeJS.Timeout;
  private readonly waiting: ((reply: Reply) => void)[] = [];
  private lastOutput = '';
  private seenSteps = 0;
  private progressAtMs = performance.now();
  /** Once set, the answer to every request. */
  private ending: Failure | undefined;

  constructor(
    private readonly settings: WorkerSettings,
    env: NodeJS.ProcessEnv,
  ) {
    // Detached, so that a terminal's Ctrl-C reaches only the supervisor and not the vendor's signal handlers.
    this.child = spawn(process.execPath, [ENTRY, String(process.pid), JSON.stringify(settings)], {
      env,
      detached: true,
      stdio: ['ignore', 'pipe', 'pipe', 'ipc', this.record.descriptor],
    });
    for (const output of [this.child.stdout, this.child.stderr]) {
      output?.setEncoding('utf8').on('data', (text: string) => this.takeOutput(text));
    }
    this.child.on('message', (reply: Reply) => {
      this.progressAtMs = performance.now();
      this.waiting.shift()?.(reply);
    });
    this.watchdog = setInterval(() => this.watch(), WATCH_INTERVAL_MS);
    this.gone = this.awaitExit();
  }

  request(request: Request): Promise<Reply> {
    if (this.ending) return Promise.resolve({ failure: this.ending });
    if (this.waiting.length === 0) this.progressAtMs = performance.now();
    // A send fails only when the process has gone, which its exit reports better.
    this.child.send(request, () => {});
    return new Promise((resolve) => this.waiting.push(resolve));
  }

  async activity(): Promise<Activity & { stuckMs: number }> {
    return this.observe();
  }

  cancel(): void {
    this.record.cancel();
  }

  async stop(how: 'exit' | 'kill'): Promise<void> {
    this.end({ kind: 'findings', findings: [] });
    if (how === 'exit' && this.child.connected) {
      this.child.disconnect();
      if (await within(Math.min(EXIT_WAIT_MS, this.settings.timeoutMs), this.gone)) return;
    }
    this.child.kill('SIGKILL');
    await within(KILL_WAIT_MS, this.gone);
  }

  private observe(): Activity & { stuckMs: number } {
    const { steps, call, device } = this.record.read();
    if (steps !== this.seenSteps) this.progressAtMs = performance.now();
    this.seenSteps = steps;
    return { call, device, stuckMs: performance.now() - this.progressAtMs };
  }

  private watch(): void {
    if (this.waiting.length === 0) return;
    const { call, device, stuckMs } = this.observe();
    const { timeoutMs } = this.settings;
    const waitedMs = this.seenSteps === 0 ? Math.max(timeoutMs, MIN_START_ALLOWANCE_MS) : timeoutMs;
    if (stuckMs > waitedMs + WATCHDOG_MARGIN_MS) this.end({ kind: 'hang', call, device, waitedMs });
  }

  private async awaitExit(): Promise<true> {
    const closed = new Promise((resolve) => this.child.on('close', resolve));
    const exit = await new Promise<string | Error>((resolve) => {
      this.child.on('error', resolve);
      this.child.on('exit', (code, signal) => resolve(signal ? `died of ${signal}` : `exited with status ${code}`));
    });
    if (!this.ending) await within(OUTPUT_DRAIN_MS, closed);
    this.end(typeof exit === 'string' ? this.crash(exit) : failureToStart(exit));
    this.record.close();
    return true;
  }

  private crash(how: string): Failure {
    const { call, device } = this.record.read();
    return { kind: 'crash', how, call, device, lastOutput: printable(this.lastOutput).trim() };
  }

  private end(failure: Failure): void {
    this.ending ??= failure;
    clearInterval(this.watchdog);
    for (const resolve of this.waiting.splice(0)) resolve({ failure: this.ending });
  }

  /** The vendor's libraries may log to stdout, which must never reach ours. */
  private takeOutput(text: string): void {
    this.lastOutput = (this.lastOutput + text).slice(-KEPT_OUTPUT_CHARACTERS);
    if (this.settings.debug) process.stderr.write(printable(text).replace(/^(?=.)/gm, `[${this.child.pid}] `));
  }
}

function failureToStart(error: Error): Failure {
  const advice = "Check the container's limits on processes, open files and memory.";
  const finding = errorFinding('environment', 'worker-not-started', `cannot start a worker: ${error.message}`, advice);
  return { kind: 'findings', findings: [finding] };
}
