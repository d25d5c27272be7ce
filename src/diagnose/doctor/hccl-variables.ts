import { isIP } from 'node:net';
import type { SocFamily } from '../../catalog/socs.ts';
import { BASE_PORT_RANGE, parsePortRanges } from '../../install/hccl-ports.ts';

export interface ValueCheck {
  accepts(value: string, family: SocFamily | undefined): boolean;
  /** Completes "it must be". */
  wanted: string;
  /** HCCL falls back to its default rather than fail. */
  lenient?: boolean;
}

const MAX_INT32 = 2_147_483_647;

function inRange(value: string, min: number, max: number): boolean {
  return /^\d+$/.test(value) && Number(value) >= min && Number(value) <= max;
}

function integer(min: number, max: number): ValueCheck {
  return { accepts: (value) => inRange(value, min, max), wanted: `a whole number from ${min} to ${max}` };
}

function oneOf(...choices: string[]): ValueCheck {
  return { accepts: (value) => choices.includes(value), wanted: `one of ${choices.join(', ')}` };
}

function oneOfAnyCase(...choices: string[]): ValueCheck {
  return { ...oneOf(...choices), accepts: (value) => choices.includes(value.toLowerCase()) };
}

function isFirstGeneration(family: SocFamily | undefined): boolean {
  return family === '910a' || family === '310p';
}

const PORT_RANGES: ValueCheck = {
  accepts: (value) => value === 'auto' || parsePortRanges(value) !== null,
  wanted: 'auto, or ports and ranges that do not overlap, such as 60000-60050,60100',
};

/** HCCL's documented variables, with a check where the vendor states what it takes. */
export const HCCL_VARIABLES: Record<string, ValueCheck | null> = {
  HCCL_ALG_MULTIPLE_DIMENSION_SPLIT_RATIO: null,
  HCCL_ALGO: null,
  HCCL_BUFFSIZE: { ...integer(1, MAX_INT32), wanted: 'a whole number of megabytes, without a unit' },
  HCCL_CONCURRENT_ENABLE: null,
  HCCL_CONNECT_TIMEOUT: integer(120, 7200),
  HCCL_DEBUG_CONFIG: null,
  HCCL_DETERMINISTIC: oneOfAnyCase('true', 'false', 'strict'),
  HCCL_DFS_CONFIG: null,
  HCCL_DIAGNOSE_ENABLE: null,
  HCCL_ENTRY_LOG_ENABLE: oneOf('0', '1'),
  HCCL_EXEC_TIMEOUT: {
    accepts(value, family) {
      const seconds = value.replace(/\.\d\d?$/, '');
      return isFirstGeneration(family) ? inRange(seconds, 1, 17_340) : inRange(seconds, 0, MAX_INT32);
    },
    wanted: `seconds from 0 to ${MAX_INT32} (1 to 17340 on the 910A and 310P)`,
  },
  HCCL_HOST_SOCKET_PORT_RANGE: PORT_RANGES,
  HCCL_IF_BASE_PORT: integer(...BASE_PORT_RANGE),
  HCCL_IF_IP: { accepts: (value) => isIP(value) !== 0, wanted: 'one IP address of this host' },
  HCCL_INTER_HCCS_DISABLE: oneOfAnyCase('true', 'false'),
  HCCL_INTRA_PCIE_ENABLE: oneOf('0', '1'),
  HCCL_INTRA_ROCE_ENABLE: oneOf('0', '1'),
  HCCL_LOGIC_SUPERPOD_ID: null,
  HCCL_MULTI_QP_THRESHOLD: integer(1, 8192),
  HCCL_NPU_SOCKET_PORT_RANGE: PORT_RANGES,
  HCCL_OP_EXPANSION_MODE: {
    ...oneOf('HOST', 'HOST_TS', 'AI_CPU', 'AICPU_TS', 'AICPU_CacheDisable', 'AIV', 'CCU_MS', 'CCU_SCHED'),
    lenient: true,
  },
  HCCL_OP_RETRY_ENABLE: null,
  HCCL_OP_RETRY_PARAMS: null,
  HCCL_RDMA_PCIE_DIRECT_POST_NOSTRICT: null,
  HCCL_RDMA_QP_PORT_CONFIG_PATH: null,
  HCCL_RDMA_QPS_PER_CONNECTION: integer(1, 32),
  HCCL_RDMA_RETRY_CNT: integer(1, 7),
  HCCL_RDMA_SL: integer(0, 7),
  HCCL_RDMA_TC: {
    accepts: (value) => inRange(value, 0, 255) && Number(value) % 4 === 0,
    wanted: 'a multiple of 4 from 0 to 252',
  },
  HCCL_RDMA_TIMEOUT: {
    accepts: (value, family) => {
      if (family === '950') return inRange(value, 0, 31);
      return inRange(value, 5, family === 'a2' || family === 'a3' ? 20 : 24);
    },
    wanted: 'an exponent from 5 to 20 (to 24 on the 910A and 310P)',
  },
  HCCL_SOCKET_FAMILY: oneOf('AF_INET', 'AF_INET6'),
  HCCL_SOCKET_IFNAME: null,
  HCCL_WHITELIST_DISABLE: oneOf('0', '1'),
  HCCL_WHITELIST_FILE: null,
};

/** Names that something else reads: hccl_test, torch_npu, the runtime. They are neither checked nor misspelt. */
export const OTHER_VARIABLES = [
  'ASCEND_GLOBAL_LOG_LEVEL',
  'ASCEND_MODULE_LOG_LEVEL',
  'ASCEND_RT_VISIBLE_DEVICES',
  'ASCEND_VISIBLE_DEVICES',
  'HCCL_ASYNC_ERROR_HANDLING',
  'HCCL_DESYNC_DEBUG',
  'HCCL_EVENT_TIMEOUT',
  'HCCL_TEST_PROFILING',
  'HCCL_TEST_PROFILING_PATH',
  'HCCL_TEST_USE_DEVS',
  'HCCL_ZERO_COPY',
];
