/** Return codes by value: the vendor's name for each, and what it means. */
export type CodeTable = Record<string, readonly [name: string, meaning?: string]>;

/** `acl` covers both AscendCL's own codes and those of the runtime beneath it, which never collide. */
export type CodeFamily = 'acl' | 'hccl' | 'dcmi';
