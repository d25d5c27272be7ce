import type { PlannedCheck } from '../../bench/conformance/inspection.ts';
import type { Verdict } from '../../bench/conformance/verdict.ts';
import type { Session } from '../session.ts';
import type { Worker } from '../worker.ts';
import { conformanceTasks, type Ledger } from './ledger.ts';

/** Runs checks in a worker that is replaced after each group, and after anything that leaves it in doubt. */
export class CheckWorker {
  private worker: Worker | undefined;

  constructor(
    private readonly session: Session,
    private readonly ledger: Ledger,
  ) {}

  async run({ group, name, alone }: PlannedCheck, devices: number[]): Promise<Verdict> {
    if (alone) await this.replace();
    this.worker ??= this.session.startWorker(0);
    const { worker, ledger } = this;
    let verdict: Verdict | undefined;
    try {
      await worker.run(conformanceTasks.avoidSlots, ledger.brokenSlots);
      verdict = await worker.run(conformanceTasks.runCheck, { group, name, devices });
      return verdict;
    } finally {
      const reply = await worker.attempt(conformanceTasks.listCalledSlots, undefined);
      if ('value' in reply) ledger.markTested(reply.value as string[]);
      if (alone || !verdict || verdict.breach?.severity === 'error') await this.replace();
    }
  }

  /** Waits until the old one has gone, since some devices admit one process at a time. */
  async replace(): Promise<void> {
    if (this.worker) this.session.retire(this.worker);
    this.worker = undefined;
    await this.session.retired();
  }
}
