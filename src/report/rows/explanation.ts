import type { RowBase } from './common.ts';

export interface CodeRow extends RowBase {
  kind: 'code';
  name: string;
}

export type ExplanationRows = CodeRow;
