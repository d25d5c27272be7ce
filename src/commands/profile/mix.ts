import { Group } from '../../jobs/collectives/group.ts';
import { whyNoGroup } from '../../jobs/collectives/preflight.ts';
import { chooseDevices, forAll } from '../../jobs/devices.ts';
import { coreTasks, taskModule } from '../../jobs/task-reference.ts';
import { itemAt, sum } from '../../report/collections.ts';
import { usageError } from '../../report/errors.ts';
import { errorFinding } from '../../report/findings.ts';
import { plural } from '../../report/units.ts';
import type { Context } from '../shared/command.ts';
import { openSession } from '../shared/session.ts';

const tasks = taskModule<typeof import('../../bench/tasks/profile-mix.ts')>('profile-mix');

/** What `profile` runs when it is given no command: copies, events and all-reduce, on every chosen device. */
export async function runMix(context: Context): Promise<void> {
  const { global, report, progress } = context;
  const session = await openSession(context);
  const members = await chooseDevices(session, 0, global.devices);
  const support = await session.worker(itemAt(members, 0)).run(coreTasks.collectiveSupport, undefined);
  const noGroup = whyNoGroup(support, members);
  if (noGroup) throw usageError(noGroup, 'Choose others with --devices, or name a command after --.');
  progress(`opening ${plural(members.length, 'device')}`);
  await forAll(members, (place) => session.worker(place).run(coreTasks.openDevice, place.device));
  const group = await Group.form(session, members);
  report.results.push(group.row);
  group.activity = 'the mix of copies and all-reduce';
  progress(`running ${group.activity}`);
  const { ranks } = group;
  const wrong = sum(await group.runEach(tasks.pipeline, (rank) => ({ ...itemAt(members, rank), rank, ranks })));
  if (wrong > 0) {
    const message = `${group.activity} gave ${plural(wrong, 'wrong element')}`;
    report.findings.push(errorFinding('fault', 'wrong-data', message, 'Run ascend-rt check to find the bad part.'));
  }
  await group.leave();
}
