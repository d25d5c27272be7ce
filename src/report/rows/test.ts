import { type RowBase, rowKey } from './common.ts';

export type Outcome = 'passed' | 'failed' | 'not-applicable' | 'unavailable';

export interface TestRow extends RowBase {
  kind: 'test';
  name: string;
  outcome: Outcome;
  /** Why it did not pass, or what it saw. */
  reason: string | null;
  durationMs?: number;
  /** The ids of the findings that it raised. */
  findings?: string[];
}

export function testRow(name: string, outcome: Outcome, reason: string | null = null): TestRow {
  return { kind: 'test', key: rowKey('test', { name }), name, outcome, reason };
}

/** What `check` found no fault with on one node. */
export interface GoodDevicesRow extends RowBase {
  kind: 'good-devices';
  node: number;
  /** User ids; `null` after a fault that could not be located. */
  devices: number[] | null;
  /** How many were under test. */
  tested: number;
}
