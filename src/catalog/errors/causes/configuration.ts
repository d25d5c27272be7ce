import type { Cause } from '../cause.ts';

/** The job's settings. */
export const CONFIGURATION_CAUSES = {
  'visible-out-of-range': {
    place: 'configuration',
    summary:
      'ASCEND_RT_VISIBLE_DEVICES names a device that does not exist here. A container numbers its devices ' +
      'from 0, whatever the host calls them.',
    test: 'Compare the list with the ids from `env -u ASCEND_RT_VISIBLE_DEVICES ascend-rt devices`.',
    cure: 'Use those logical ids, or unset the variable.',
  },
  'small-shared-memory': {
    place: 'configuration',
    summary: 'The container has too little shared memory for the data loaders; Docker gives 64 MiB by default.',
    test: '`df -h /dev/shm` in the container shows it small or full.',
    cure: 'Start it with a larger `--shm-size`, or mount a memory-backed volume at /dev/shm.',
  },
  'visible-malformed': {
    place: 'configuration',
    summary:
      'ASCEND_RT_VISIBLE_DEVICES has a space, a repeat or ids out of order. The runtime stops reading at ' +
      'the first bad entry.',
    test: '`ascend-rt doctor` reads the list as the runtime does.',
    cure: 'Write ascending ids with commas and no spaces, such as 0,1,2.',
  },
  'too-many-ranks': {
    place: 'configuration',
    summary: 'The job asks for a device id beyond those that it can see.',
    test: '`ascend-rt devices` lists fewer devices than the job has local ranks.',
    cure: 'Start fewer ranks on each node, or give the container more devices.',
  },
  'job-too-big': {
    place: 'configuration',
    summary: 'The job needs more device memory than there is.',
    test: '`ascend-rt memstat` shows the device empty before the job, and it fails at the same step each time.',
    cure: 'Lower the batch size, the sequence length or HCCL_BUFFSIZE, or use more devices.',
  },
  'host-port-taken': {
    place: 'configuration',
    summary: "Another job on the same host network has HCCL's ports, 60000 and up by default.",
    test: '`ss -ltnp` shows a listener on the port; `ascend-rt doctor` tries the whole range.',
    cure: 'Give each job its own HCCL_IF_BASE_PORT or HCCL_HOST_SOCKET_PORT_RANGE.',
  },
  'device-shared': {
    place: 'configuration',
    summary: 'Two HCCL processes or process groups are on one NPU and want the same port, 16666 by default.',
    test: '`npu-smi info` lists two processes on the device while the job starts.',
    cure: 'Give each its own device, or `export HCCL_NPU_SOCKET_PORT_RANGE=auto`.',
  },
  'launcher-port-taken': {
    place: 'configuration',
    summary: "Another process has the launcher's own port.",
    test: '`ss -ltnp` shows a listener on MASTER_PORT.',
    cure: 'Choose another port, or end the earlier launcher.',
  },
  'ifname-missing': {
    place: 'configuration',
    summary: 'HCCL_SOCKET_IFNAME names an interface that does not exist here.',
    test: '`ip -brief address`, in the container, does not list it.',
    cure: 'Set it on every node to an interface that exists there.',
  },
  'wrong-interface': {
    place: 'configuration',
    summary: 'HCCL chose a host interface that the other nodes cannot reach, or a firewall blocks its port.',
    test: '`ascend-rt doctor` shows the interface that it would choose; try that address from another node.',
    cure: 'Set HCCL_SOCKET_IFNAME on every node, and open the ports from 60000 up.',
  },
  'bad-setting': {
    place: 'configuration',
    summary: 'An environment variable or a settings file has a value that CANN refuses.',
    test: 'The message names it and what is allowed; `ascend-rt doctor` checks the HCCL_* values.',
    cure: 'Correct it or unset it, on every node.',
  },
  'rank-table-unreadable': {
    place: 'configuration',
    summary: 'The rank table is missing, unreadable or not JSON.',
    test: "Run `ascend-rt doctor --rank-table FILE` as the job's user, in its container.",
    cure: 'Correct the path or the permissions, or generate it again.',
  },
  'rank-table-wrong': {
    place: 'configuration',
    summary: "A field of the rank table is missing or wrong, such as a device's address or super_device_id.",
    test: '`ascend-rt doctor --rank-table FILE` checks it on its own and against this machine.',
    cure: 'Generate it again from the devices that the job has.',
  },
  'superpod-id': {
    place: 'configuration',
    summary: 'HCCL_LOGIC_SUPERPOD_ID joins ranks of different physical super pods (A3).',
    test: 'The two ends log one logicSuperPodId but different values of phySuperPodId.',
    cure: 'Unset it, or give each physical super pod its own. A longer timeout does not help.',
  },
  'rdma-retries-low': {
    place: 'configuration',
    summary: 'HCCL_RDMA_TIMEOUT or HCCL_RDMA_RETRY_CNT is too low for a busy network.',
    test: 'They are set below their defaults of 20 and 7.',
    cure: 'Unset them.',
  },
  'too-many-streams': {
    place: 'configuration',
    summary:
      'The job uses more streams, events or notify objects than the device has, typically through graph capture.',
    test: 'It fails alone on an idle device, and passes with graph capture off.',
    cure: 'Capture fewer graph sizes, destroy what is no longer used, or move to a newer driver and CANN.',
  },
  'hostname-unresolved': {
    place: 'configuration',
    summary: "The node's own name does not resolve.",
    test: '`getent hosts "$(hostname)"` prints nothing.',
    cure: 'Add the name and its address to /etc/hosts.',
  },
  'verbose-logging': {
    place: 'configuration',
    summary: 'CANN logs below the ERROR level, which slows a job.',
    test: '`ascend-rt doctor` shows the level.',
    cure: 'Unset ASCEND_GLOBAL_LOG_LEVEL, or set it to 3.',
  },
} satisfies Record<string, Cause>;
