import type { CodeTable } from './code-table.ts';

/** What the `aclnn` operator calls return. We never call them, but jobs print these. */
export const OPERATOR_CODES: CodeTable = {
  161001: ['ACLNN_ERR_PARAM_NULLPTR', 'an operator was given a null pointer'],
  161002: ['ACLNN_ERR_PARAM_INVALID', 'an operator refused a shape, type or value'],
  361001: ['ACLNN_ERR_RUNTIME_ERROR', 'the runtime failed under an operator'],
  561000: ['ACLNN_ERR_INNER', 'an operator failed internally'],
  561002: ['ACLNN_ERR_INNER_TILING_ERROR', 'an operator could not split its input among the cores'],
  561003: ['ACLNN_ERR_INNER_FIND_KERNEL_ERROR', 'no kernel was found for an operator'],
  561103: ['ACLNN_ERR_INNER_NULLPTR', 'an operator lacks something that it needs, often its kernel'],
  561107: ['ACLNN_ERR_INNER_OPP_PATH_NOT_FOUND', 'ASCEND_OPP_PATH is not set'],
  561108: ['ACLNN_ERR_INNER_LOAD_JSON_FAILED', "an operator's description could not be loaded"],
  561112: ['ACLNN_ERR_INNER_OPP_KERNEL_PKG_NOT_FOUND', 'the package of operator kernels is not installed'],
};
