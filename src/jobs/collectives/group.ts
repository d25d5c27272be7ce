import type { Joining } from '../../bench/tasks/collective.ts';
import { itemAt } from '../../report/collections.ts';
import type { CommunicatorRow } from '../../report/rows/collective.ts';
import { type Clock, rowKey } from '../../report/rows/common.ts';
import type { Place, Reply } from '../protocol.ts';
import type { Session } from '../session.ts';
import { type TaskReference, taskModule } from '../task-reference.ts';
import { within } from '../waiting.ts';
import { TaskError, type Worker } from '../worker.ts';
import { blameGroup, type RankState } from './group-blame.ts';

export const collectiveTasks = taskModule<typeof import('../../bench/tasks/collective.ts')>('collective');

/** After one rank fails, how long the others get to finish, fail as well or show where they are stuck. */
const SETTLE_MS = 300;

/** The workers of one communicator, driven in step. When any fails, all are given up, as their state is unknown. */
export class Group {
  readonly ranks: number;
  readonly nodes: number;
  /** What the group is doing, for messages. */
  activity = 'communicator set-up';
  clock: Clock = 'device';
  private name: string | null = null;
  private setupMs = 0;
  private readonly workers: Worker[];

  private constructor(
    private readonly session: Session,
    readonly members: readonly Place[],
  ) {
    this.ranks = members.length;
    this.nodes = new Set(members.map(({ node }) => node)).size;
    this.workers = members.map((place) => session.worker(place));
  }

  /** The members' devices should be open already, so that no rank spends HCCL's connect timeout on that. */
  static async form(session: Session, members: readonly Place[], rankTablePaths?: string[]): Promise<Group> {
    const group = new Group(session, members);
    const first = itemAt(members, 0);
    group.clock = (await session.runtime(first.node)).capabilities.clock;
    const startedMs = performance.now();
    const idBase64 = rankTablePaths ? '' : await itemAt(group.workers, 0).run(collectiveTasks.createId, first.device);
    const names = await group.runEach(collectiveTasks.join, (rank): Joining => {
      const { node, device } = itemAt(members, rank);
      const meeting = rankTablePaths ? { rankTablePath: itemAt(rankTablePaths, node) } : { idBase64 };
      return { device, rank, ranks: group.ranks, meeting };
    });
    group.name = names[0] ?? null;
    group.setupMs = performance.now() - startedMs;
    return group;
  }

  get row(): CommunicatorRow {
    const { name, ranks, nodes, setupMs } = this;
    const key = rowKey('communicator', { ranks, nodes });
    return { kind: 'communicator', key, name, ranks, nodes, setupMs, members: [...this.members] };
  }

  /** The same task on every rank. The outputs are in rank order. */
  run<Input, Output>(task: TaskReference<Input, Output>, input: Input): Promise<Output[]> {
    return this.runEach(task, () => input);
  }

  runEach<Input, Output>(task: TaskReference<Input, Output>, inputOf: (rank: number) => Input): Promise<Output[]> {
    return this.gather(this.workers.map((worker, rank) => worker.attempt(task, inputOf(rank))));
  }

  /** Keeps the last rank back for up to `delayMs`, and returns the ranks that finished without it. */
  async runWithStraggler<Input>(task: TaskReference<Input, unknown>, input: Input, delayMs: number): Promise<number[]> {
    const finished: number[] = [];
    const punctual = this.workers.slice(0, -1).map(async (worker, rank) => {
      const reply = await worker.attempt(task, input);
      if ('value' in reply) finished.push(rank);
      return reply;
    });
    await within(delayMs, Promise.all(punctual));
    const early = [...finished];
    await this.gather([...punctual, itemAt(this.workers, this.ranks - 1).attempt(task, input)]);
    return early;
  }

  async leave(): Promise<void> {
    this.activity = 'communicator teardown';
    await this.run(collectiveTasks.leave, undefined);
  }

  private async gather<Output>(pending: Promise<Reply>[]): Promise<Output[]> {
    const replies = new Array<Reply | undefined>(this.ranks);
    const firstFailure = new Promise<void>((resolve) => {
      for (const [rank, promise] of pending.entries()) {
        promise.then((reply) => {
          replies[rank] = reply;
          if ('failure' in reply) resolve();
        });
      }
    });
    const all = Promise.all(pending);
    const complete = await Promise.race([firstFailure, all]);
    if (complete?.every((reply) => 'value' in reply)) return complete.map(({ value }) => value as Output);
    await within(SETTLE_MS, all);
    const states = await Promise.all(this.members.map((_, rank) => this.stateOf(rank, replies[rank])));
    for (const worker of this.workers) this.session.retire(worker);
    const failures = states.flatMap(({ failure }) => failure ?? []);
    throw new TaskError(blameGroup(states, this.activity, this.session.timeoutMs), failures);
  }

  private async stateOf(rank: number, reply: Reply | undefined): Promise<RankState> {
    const place = itemAt(this.members, rank);
    if (!reply) {
      // A node that has gone silent cannot say where its workers are.
      const activity = await within(SETTLE_MS, itemAt(this.workers, rank).link.activity());
      return { place, stuck: activity ?? { call: null, stuckMs: Number.POSITIVE_INFINITY } };
    }
    if ('value' in reply) return { place };
    const { failure } = reply;
    if (failure.kind === 'findings') return { place, failure };
    return { place, failure, stuck: { call: failure.call, stuckMs: failure.kind === 'hang' ? failure.waitedMs : 0 } };
  }
}
