import type { SamplingPlan } from '../../bench/sampling.ts';
import { type CollectiveSupport, whyUnsupported } from '../../catalog/collective-support.ts';
import { COLLECTIVES, type CollectiveName } from '../../catalog/collectives.ts';
import { Group } from '../../jobs/collectives/group.ts';
import { whyNoGroup } from '../../jobs/collectives/preflight.ts';
import { allocateFor, SweepRun } from '../../jobs/collectives/sweep.ts';
import { forAll } from '../../jobs/devices.ts';
import type { Measured } from '../../jobs/measured.ts';
import type { Place } from '../../jobs/protocol.ts';
import type { Session } from '../../jobs/session.ts';
import { coreTasks } from '../../jobs/task-reference.ts';
import { within } from '../../jobs/waiting.ts';
import { findingsOf } from '../../report/errors.ts';
import type { CollectiveRow, SweepParameters } from '../../report/rows/collective.ts';
import { byNode } from './layout.ts';
import type { Trials } from './locate.ts';
import { errorsIn } from './test.ts';

/** Once one group has done the work, the others get this long, so that narrowing a hang costs less than a timeout. */
const MIN_PATIENCE_MS = 10_000;
const PATIENCE_FACTOR = 5;

/** Checked work that any group of devices can be given. */
export interface Exercise {
  collective: CollectiveName;
  sizes: number[];
  plan: SamplingPlan;
}

function parametersOf({ collective }: Exercise, members: readonly Place[]): SweepParameters {
  const { reduces, rooted, uneven } = COLLECTIVES[collective];
  const shape = { ranks: members.length, nodes: byNode(members).length };
  return {
    collective,
    ...shape,
    dataType: 'fp32',
    op: reduces ? 'sum' : null,
    inPlace: false,
    root: rooted && 0,
    uneven,
  };
}

export function whyCannot(
  exercise: Exercise,
  members: readonly Place[],
  support: CollectiveSupport,
): string | undefined {
  return whyNoGroup(support, members) ?? whyUnsupported(support, parametersOf(exercise, members));
}

/** Forms a group, does the work and leaves. A failure is among the findings. */
export async function perform(
  session: Session,
  exercise: Exercise,
  members: Place[],
): Promise<Measured<CollectiveRow>> {
  let run: SweepRun | undefined;
  try {
    // Workers that were given up on must let go of their devices' ports before others take their place.
    await session.retired();
    await forAll(members, (place) => session.worker(place).run(coreTasks.openDevice, place.device));
    const group = await Group.form(session, members);
    const sweep = { parameters: parametersOf(exercise, members), sizes: exercise.sizes };
    await allocateFor(group, [sweep]);
    run = new SweepRun(group, sweep);
    await run.measure({ plan: exercise.plan, checked: true });
    await group.leave();
    return { rows: run.rows, findings: run.findings };
  } catch (error) {
    return { rows: run?.rows ?? [], findings: [...(run?.findings ?? []), ...findingsOf(error)] };
  }
}

export function trialsOf(session: Session, exercise: Exercise, support: CollectiveSupport): Trials {
  return async (groups) => {
    const startedMs = performance.now();
    const passed: (boolean | undefined)[] = [];
    const running = groups.map(async (members, index) => {
      if (whyCannot(exercise, members, support)) return false;
      passed[index] = errorsIn((await perform(session, exercise, members)).findings).length === 0;
      return passed[index];
    });
    const all = Promise.all(running);
    const firstPass = Promise.race(running.map(async (trial) => (await trial) || all));
    await Promise.race([all, firstPass]);
    if (!(await within(Math.max(MIN_PATIENCE_MS, PATIENCE_FACTOR * (performance.now() - startedMs)), all))) {
      const unfinished = groups.filter(
        (members, index) => passed[index] === undefined && !whyCannot(exercise, members, support),
      );
      for (const place of unfinished.flat()) session.dismiss(place);
      await all;
    }
    return passed;
  };
}
