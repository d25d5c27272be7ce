/** A health alarm that the driver raises, as DCMI and `npu-smi` list it. */
export interface FaultDescription {
  meaning: string;
  action: string;
  /** The vendor's scheduler goes on using a device that has this alarm. */
  harmless?: boolean;
}

const SERVICE = 'Drain the node and have the card serviced.';

const RESET = 'Drain the node and have the device reset; have it serviced if the alarm comes back.';
const WATCH = 'The device can stay in use. Watch whether the alarm comes more often.';

const FAULTS: Record<number, FaultDescription> = {
  2162169857: {
    meaning: 'multi-bit ECC error in device memory',
    action: "Drain the node, reset the device so that the bad page is isolated, and run the vendor's memory diagnosis.",
  },
  2162263041: { meaning: '16 rows of device memory have been isolated', action: WATCH, harmless: true },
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
  1090014720: { meaning: "the device's heartbeat was lost", action: RESET },
  2164753923: {
    meaning: "the device's network port went down",
    action: 'If it stays down for more than 20 s, check the cable, the optical module and the switch port.',
  },
  2162263040: { meaning: 'a multi-bit ECC error in device memory was recorded', action: WATCH, harmless: true },
  2163349517: { meaning: "an error in the memory of the device's own system", action: RESET },
};

/** Alarms of the form 0xPPPP80KK tell the part (P) and the kind of error (K). */
const PART_ALARM_MARK = 0x80;

const PARTS: Record<number, string> = {
  32929: "the device's CPU",
  32953: 'the PCIe controller',
  32955: 'the network interface',
  32957: 'the network interface',
  32969: 'a cube core',
  32971: 'a vector core',
  32973: 'the L2 buffer',
  32993: 'device memory',
  33011: 'the memory interface',
  33015: 'the task scheduler',
  33179: 'an HCCS link',
  33199: 'the UB fabric',
  33201: 'a UB port',
};

const KINDS: Record<number, FaultDescription> = {
  0: { meaning: 'an error', action: RESET },
  1: { meaning: 'an error that cannot be repaired', action: RESET },
  2: { meaning: 'bad input', action: RESET },
  6: { meaning: 'many corrected single-bit ECC errors', action: WATCH, harmless: true },
  8: { meaning: 'multi-bit ECC error', action: RESET },
  9: { meaning: 'bus error', action: RESET },
  10: { meaning: 'a timeout', action: RESET },
  13: { meaning: 'a link error', action: WATCH, harmless: true },
};

function describePartAlarm(code: number): FaultDescription | undefined {
  const part = PARTS[code >>> 16];
  const kind = KINDS[code & 0xff];
  if (((code >>> 8) & 0xff) !== PART_ALARM_MARK || !part || !kind) return undefined;
  return { ...kind, meaning: `${kind.meaning} in ${part}` };
}

export function describeFaultCode(code: number): FaultDescription | undefined {
  return FAULTS[code >>> 0] ?? describePartAlarm(code);
}
