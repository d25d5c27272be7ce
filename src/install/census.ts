import { below, type Host, listFolder, statOf } from './host.ts';
import { npusOnBus } from './pci.ts';

/** The devices that a host shows without any vendor library, to hold the driver's list against. */
export interface Census {
  inContainer: boolean;
  /** The N of each /dev/davinciN, ascending. */
  nodeIds: number[];
  /** How many NPUs the PCI bus has; `null` when it shows none, as in a sandbox or on a board without PCI. */
  busCount: number | null;
}

const CONTAINER_MARKS = ['/.dockerenv', '/run/.containerenv', '/var/run/secrets/kubernetes.io'];

function isContainer(host: Host): boolean {
  // The variable is this process's, so it says nothing about a tree that stands in for a host.
  if (host.root === '/' && host.env.KUBERNETES_SERVICE_HOST) return true;
  return CONTAINER_MARKS.some((mark) => statOf(below(host, mark)) !== null);
}

export function takeCensus(host: Host): Census {
  const names = listFolder(below(host, '/dev')).filter((name) => /^davinci\d+$/.test(name));
  return {
    inContainer: isContainer(host),
    nodeIds: names.map((name) => Number(name.slice('davinci'.length))).sort((a, b) => a - b),
    busCount: npusOnBus(host).length || null,
  };
}
