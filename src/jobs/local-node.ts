import { hostname } from 'node:os';
import type { WorkerSettings } from '../bench/workbench.ts';
import { type Host, workerEnvironment } from '../install/locate.ts';
import { vendorSettings } from '../install/settings.ts';
import type { NodeEnvironment } from '../report/report.ts';
import { LocalWorker } from './local-worker.ts';
import type { NodeLink } from './protocol.ts';

const WORKER_DEFAULTS = {
  // Otherwise loading the runtime takes over Node's signals, and a crash waits on a stack dump.
  ASCEND_COREDUMP_SIGNAL: 'none',
  // Otherwise finalizing spends two seconds on collecting device logs.
  ASCEND_LOG_DEVICE_FLUSH_TIMEOUT: '0',
};

/** This machine. `host.env` is what its workers start from. */
export function createLocalNode(host: Host, settings: WorkerSettings): NodeLink {
  const install = settings.source.kind === 'ascend' ? settings.source.install : undefined;
  const env: NodeJS.ProcessEnv = {
    ...WORKER_DEFAULTS,
    ...host.env,
    ...(install && workerEnvironment(host, install)),
    // Workers need no certificates, and loading extra ones quadruples their start-up.
    NODE_EXTRA_CA_CERTS: undefined,
  };
  const environment: NodeEnvironment = {
    node: settings.node,
    host: hostname(),
    arch: process.arch,
    backend: null,
    soc: null,
    cannVersion: install?.cann?.version ?? null,
    driverVersion: install?.driver?.version ?? null,
    settings: vendorSettings(process.env),
  };
  return { index: settings.node, environment, startWorker: () => new LocalWorker(settings, env) };
}
