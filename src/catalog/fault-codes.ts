/** A health alarm that the driver raises, as DCMI and `npu-smi` list it. */
export interface FaultDescription {
  meaning: string;
  action: string;
}

const SERVICE = 'Drain the node and have the card serviced.';

const FAULTS: Record<number, FaultDescription> = {
  2162169857: {
    meaning: 'multi-bit ECC error in device memory',
    action: "Drain the node, reset the device so that the bad page is isolated, and run the vendor's memory diagnosis.",
  },
  2162263041: { meaning: '16 rows of device memory have been isolated', action: 'Usable; plan to replace the card.' },
  2162263042: { meaning: '64 rows of device memory have been isolated', action: SERVICE },
  2160689160: {
    meaning: "multi-bit ECC error in a cube core's RAM",
    action: 'Rerun the job; if it recurs, drain the node.',
  },
  2160689161: {
    meaning: 'bus access error in a cube core, usually a bad address from software',
    action: 'Rerun the job; if it recurs on other devices too, look for an operator that reads out of bounds.',
  },
  2160820233: {
    meaning: 'bus access error in a vector core',
    action: 'Rerun the job; if it recurs only here, drain the node.',
  },
  1090014720: { meaning: "the device's heartbeat was lost", action: 'Drain the node and have the device reset.' },
  2164753923: {
    meaning: "the device's network port went down",
    action: 'If it stays down for more than 20 s, check the cable, the optical module and the switch port.',
  },
};

export function describeFaultCode(code: number): FaultDescription | undefined {
  return FAULTS[code >>> 0];
}
