import { resolve } from 'node:path';
import { currentHost, type Host, locateInstall, workerEnvironment } from '../../install/locate.ts';
import { createLocalNode } from '../../jobs/local-node.ts';
import type { NodeLink } from '../../jobs/protocol.ts';
import { Session, type WorkerHooks } from '../../jobs/session.ts';
import { infoFinding } from '../../report/findings.ts';
import type { Report } from '../../report/report.ts';
import type { RuntimeSource } from '../../runtime/source.ts';
import type { Context } from './command.ts';
import { explainFailedStart } from './failed-start.ts';
import type { GlobalOptions } from './global-options.ts';

/** Finds the other nodes of a job. It is given the means to set this one up, once it knows which one that is. */
export type NodeGatherer = (setUpLocalNode: (index: number) => Promise<NodeLink>) => Promise<NodeLink[]>;

const hooksByRun = new WeakMap<Report, WorkerHooks[]>();

/** Applies to the sessions that this run opens from now on, a wrapped command's included. */
export function addWorkerHooks({ report }: Context, hooks: WorkerHooks): void {
  hooksByRun.set(report, [...(hooksByRun.get(report) ?? []), hooks]);
}

/** `--sim` does nothing but put the simulator's look-alike tree in place of this machine's. */
export async function hostFor(global: GlobalOptions, node: number): Promise<Host> {
  if (!global.sim) return currentHost();
  const [{ loadMachine }, { parseFault }, { prepareSimulation }] = await Promise.all([
    import('../../model/machines.ts'),
    import('../../sim/faults.ts'),
    import('../../sim/simulation.ts'),
  ]);
  const machine = loadMachine(global.machine ?? 'a2');
  const faults = global.faults.map((spec) => parseFault(spec));
  const { root, env } = await prepareSimulation({ machine, cann: global.simCann ?? '9', faults, node });
  const host = { root, env: { ...process.env, ...env } };
  // As if the tree's set_env.sh had been sourced.
  return { root, env: { ...host.env, ...workerEnvironment(host, locateInstall(host)) } };
}

function sourceFor({ plugin, pluginLayout, paddleLib, cann }: GlobalOptions, host: Host): RuntimeSource {
  if (plugin === undefined) return { kind: 'ascend', install: locateInstall(host, cann) };
  return { kind: 'plugin', file: resolve(plugin), layout: pluginLayout, paddleLib: paddleLib && resolve(paddleLib) };
}

async function setUpLocalNode(global: GlobalOptions, node: number): Promise<NodeLink> {
  const host = await hostFor(global, node);
  const { timeoutMs, debug } = global;
  return createLocalNode(host, { node, root: host.root, source: sourceFor(global, host), timeoutMs, debug });
}

/** Gets ready to run workers, and sees to it that they end with the command. No library is loaded yet. */
export async function openSession(context: Context, gather?: NodeGatherer): Promise<Session> {
  const { global, report } = context;
  // The library has the last word, but a run may end before any is loaded.
  report.simulated ||= global.sim;
  const setUp = (index: number): Promise<NodeLink> => setUpLocalNode(global, index);
  const nodes = gather ? await gather(setUp) : [await setUp(0)];
  context.signal.throwIfAborted();
  const session = new Session(nodes, global.timeoutMs, hooksByRun.get(report));
  report.environment.nodes = nodes.map((node) => node.environment);
  session.onRuntime = ({ simulated, notes }) => {
    report.simulated ||= simulated;
    const unsaid = notes.filter((note) => !report.findings.some(({ message }) => message === note));
    report.findings.push(...unsaid.map((note) => infoFinding('backend-note', note)));
  };
  context.defer(async () => {
    report.findings.push(...(await session.close(context.signal)));
  });
  context.defer(() => explainFailedStart(context, session));
  return session;
}
