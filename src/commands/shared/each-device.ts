import { forEach } from '../../jobs/devices.ts';
import type { Finding } from '../../report/findings.ts';
import type { Context } from './command.ts';

/** Adds what some work found, and ends the command if the run was stopped, which is no finding of that work. */
export function addFindings({ report, signal }: Context, findings: readonly Finding[]): void {
  report.findings.push(...findings.filter(({ status }) => status !== 'interrupted'));
  signal.throwIfAborted();
}

/** Does the work for all items at once, and returns what succeeded. Each failure goes into the report. */
export async function onEach<Item, Value>(
  context: Context,
  items: readonly Item[],
  work: (item: Item) => Promise<Value>,
): Promise<{ item: Item; value: Value }[]> {
  const { succeeded, findings } = await forEach(items, work);
  addFindings(context, findings);
  return succeeded;
}
