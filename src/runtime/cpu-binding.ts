import koffi from 'koffi';

/** One bit for each of the 8,192 CPUs that Linux can be built for. */
const MASK_BYTES = 1024;

/**
 * Lets this thread, and the children that it starts, run on every CPU of its cpuset. A launcher binds a process to the
 * share of one rank, often one core, and all the workers of the node would inherit that.
 */
export function releaseCpuBinding(): void {
  const setAffinity = koffi.load(null).func('int sched_setaffinity(int, size_t, void *)');
  setAffinity(0, MASK_BYTES, Buffer.alloc(MASK_BYTES, 0xff));
}
