import type { NodeInventory } from '../../bench/inventory/types.ts';
import { chooseDevices, forAll, forEach } from '../../jobs/devices.ts';
import { readNodeInventory } from '../../jobs/inventory.ts';
import type { Session } from '../../jobs/session.ts';
import { taskModule } from '../../jobs/task-reference.ts';
import { itemAt } from '../../report/collections.ts';
import { findingsOf } from '../../report/errors.ts';
import { errorFinding, type Finding } from '../../report/findings.ts';
import { judge } from './judge.ts';
import type { Needs, NodeFacts, RuntimeFacts } from './rule.ts';

const tasks = taskModule<typeof import('../../bench/tasks/doctor.ts')>('doctor');

const MAX_TOOL_TIME_MS = 20_000;

export interface Examination extends Needs {
  /** User ids; all by default. */
  devices?: number[];
  /** Ask `hccn_tool` about each port, which takes seconds. By default only in a job of several nodes. */
  rocePorts?: boolean;
  /** Import CANN's dependencies with this Python. */
  python?: string;
  /** How the runtime has already failed, so that it is not tried, and perhaps waited for, again. */
  failure?: Finding[];
  /** Told the facts that need neither driver nor runtime, before either can hang. */
  onHostSeen?(facts: NodeFacts): void;
}

const UNTRIED_RUNTIME: RuntimeFacts = { soc: null, deviceCount: null, failures: [] };

/** Starts the runtime and counts its devices, without opening one. */
export async function tryRuntime(session: Session, node: number): Promise<RuntimeFacts> {
  try {
    const { soc, deviceCount } = await session.runtime(node);
    return { soc, deviceCount, failures: [] };
  } catch (error) {
    return { ...UNTRIED_RUNTIME, failures: findingsOf(error) };
  }
}

/** Opens each device in a worker of its own, and sends some bytes there and back. Returns what went wrong. */
export async function tryDevices(session: Session, node: number, chosen: number[] | undefined): Promise<Finding[]> {
  const places = await chooseDevices(session, node, chosen);
  const outcomes = await forEach(places, (place) => session.worker(place).run(tasks.roundTrip, place.device));
  const spoilt = outcomes.succeeded.filter(({ value: intact }) => !intact).map(({ item }) => item);
  if (spoilt.length === 0) return outcomes.findings;
  const advice = 'Take it out of service. To find the failing part:\n  ascend-rt check --level deep';
  return [
    ...outcomes.findings,
    errorFinding('fault', 'wrong-data', 'bytes came back changed from a device', advice, spoilt),
  ];
}

/** All but the runtime, which is the likeliest to hang. `null` under a plugin. */
export async function gatherNode(session: Session, node: number, options: Examination): Promise<NodeFacts | null> {
  const { devices, rocePorts = session.nodes.length > 1, python = null } = options;
  // Well within the watchdog's patience, since waiting for a system tool does not count as progress.
  const timeLimitMs = Math.ceil(Math.min(MAX_TOOL_TIME_MS, session.timeoutMs / 2));
  const host = await session.spare(node).run(tasks.hostFacts, { rocePorts, python, timeLimitMs });
  if (host === null) return null;
  const { settings } = itemAt(session.nodes, node).environment;
  const factsWith = (inventory: NodeInventory): NodeFacts => ({
    ...host,
    node,
    settings,
    inventory,
    runtime: UNTRIED_RUNTIME,
  });
  const onSurveyed = (inventory: NodeInventory): void => options.onHostSeen?.(factsWith(inventory));
  return factsWith(await readNodeInventory(session, node, { devices, open: 'never', onSurveyed }));
}

/** After a failed start, each device may still have one worker of ours, under a host's pid that we cannot know. */
function withoutOwnWorkers(facts: NodeFacts): NodeFacts {
  const devices = facts.inventory.devices.map((row) => (row.processes?.length === 1 ? { ...row, processes: [] } : row));
  return { ...facts, inventory: { ...facts.inventory, devices } };
}

/**
 * Gathers the facts of every node and judges them, quickly and without opening a device. Health is not judged here.
 * The runtime's own failure is among the findings: as it is, or as a mere consequence when its cause was found.
 */
export async function examine(session: Session, options: Examination = {}): Promise<Finding[]> {
  try {
    const nodes = await forAll(session.nodes, async ({ index }) => {
      const facts = await gatherNode(session, index, options);
      if (!options.failure) return { facts, runtime: await tryRuntime(session, index) };
      const failures = options.failure.filter(({ suspects }) => (suspects[0]?.node ?? 0) === index);
      return { facts: facts && withoutOwnWorkers(facts), runtime: { ...UNTRIED_RUNTIME, failures } };
    });
    const ascend = nodes.flatMap(({ facts, runtime }) => (facts ? [{ ...facts, runtime }] : []));
    return [...judge(ascend, options), ...nodes.flatMap(({ facts, runtime }) => (facts ? [] : runtime.failures))];
  } catch (error) {
    return options.failure ?? findingsOf(error);
  }
}
