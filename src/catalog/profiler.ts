/** What the vendor's profiler can collect: the `ACL_PROF_*` constant, its bit, and the same switch of `msprof`. */
export const PROFILER_SOURCES = {
  'acl-api': { constant: 'ACL_PROF_ACL_API', bit: 0x1, msprofSwitch: '--ascendcl' },
  'task-time': { constant: 'ACL_PROF_TASK_TIME', bit: 0x2, msprofSwitch: '--task-time' },
  'aicore-metrics': { constant: 'ACL_PROF_AICORE_METRICS', bit: 0x4, msprofSwitch: '--ai-core' },
  aicpu: { constant: 'ACL_PROF_AICPU', bit: 0x8, msprofSwitch: '--aicpu' },
  'l2-cache': { constant: 'ACL_PROF_L2CACHE', bit: 0x10, msprofSwitch: '--l2' },
  hccl: { constant: 'ACL_PROF_HCCL_TRACE', bit: 0x20, msprofSwitch: '--hccl' },
  msproftx: { constant: 'ACL_PROF_MSPROFTX', bit: 0x80, msprofSwitch: '--msproftx' },
  'runtime-api': { constant: 'ACL_PROF_RUNTIME_API', bit: 0x100, msprofSwitch: '--runtime-api' },
  'task-memory': { constant: 'ACL_PROF_TASK_MEMORY', bit: 0x1000, msprofSwitch: '--task-memory' },
} as const;

export type ProfilerSource = keyof typeof PROFILER_SOURCES;
export const PROFILER_SOURCE_NAMES = Object.keys(PROFILER_SOURCES) as ProfilerSource[];

/** The groups of AI Core counters: the `aclprofAicoreMetrics` member, its value, and its name for `msprof`. */
export const CORE_METRICS = {
  'arithmetic-utilization': {
    constant: 'ACL_AICORE_ARITHMETIC_UTILIZATION',
    value: 0,
    msprofName: 'ArithmeticUtilization',
  },
  'pipe-utilization': { constant: 'ACL_AICORE_PIPE_UTILIZATION', value: 1, msprofName: 'PipeUtilization' },
  memory: { constant: 'ACL_AICORE_MEMORY_BANDWIDTH', value: 2, msprofName: 'Memory' },
  'memory-l0': { constant: 'ACL_AICORE_L0B_AND_WIDTH', value: 3, msprofName: 'MemoryL0' },
  'resource-conflict-ratio': {
    constant: 'ACL_AICORE_RESOURCE_CONFLICT_RATIO',
    value: 4,
    msprofName: 'ResourceConflictRatio',
  },
  'memory-ub': { constant: 'ACL_AICORE_MEMORY_UB', value: 5, msprofName: 'MemoryUB' },
  'l2-cache': { constant: 'ACL_AICORE_L2_CACHE', value: 6, msprofName: 'L2Cache' },
  'pipeline-execute-utilization': {
    constant: 'ACL_AICORE_PIPE_EXECUTE_UTILIZATION',
    value: 7,
    msprofName: 'PipelineExecuteUtilization',
  },
  'memory-access': { constant: 'ACL_AICORE_MEMORY_ACCESS', value: 8, msprofName: 'MemoryAccess' },
  none: { constant: 'ACL_AICORE_NONE', value: 255, msprofName: null },
} as const;

export type CoreMetrics = keyof typeof CORE_METRICS;
export const CORE_METRICS_NAMES = Object.keys(CORE_METRICS) as CoreMetrics[];

export interface ProfilerSettings {
  /** Absolute. */
  folder: string;
  sources: ProfilerSource[];
  metrics: CoreMetrics;
}
