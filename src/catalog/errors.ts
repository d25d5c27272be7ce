import { ACL_CODES } from './errors/acl-codes.ts';
import type { CodeFamily, CodeTable } from './errors/code-table.ts';
import { DCMI_CODES } from './errors/dcmi-codes.ts';
import { HANDLING } from './errors/handling.ts';
import { HCCL_CODES } from './errors/hccl-codes.ts';
import { RUNTIME_CODES } from './errors/runtime-codes.ts';
import type { FailingStatus } from './statuses.ts';

export type { CodeFamily };

export interface CodeDescription {
  name: string;
  status: FailingStatus;
  meaning: string | null;
  advice: string | null;
}

export const CODE_TABLES: Record<CodeFamily, CodeTable> = {
  acl: { ...ACL_CODES, ...RUNTIME_CODES },
  hccl: HCCL_CODES,
  dcmi: DCMI_CODES,
};

/** Also for a code that the catalogue lacks, since each CANN release adds some. */
export function describeCode(family: CodeFamily, code: number): CodeDescription {
  const entry = CODE_TABLES[family][code];
  const handling = HANDLING[family].find(({ codes }) => codes.includes(code));
  return {
    name: entry?.[0] ?? `unknown ${family.toUpperCase()} error`,
    status: handling?.status ?? 'fault',
    meaning: entry?.[1] ?? null,
    advice: handling?.advice ?? null,
  };
}
