import type { Finding } from '../report/findings.ts';
import type { Row } from '../report/report.ts';

/** What a measurement gives: its rows, and what it found wrong with the data. A failed call is thrown instead. */
export interface Measured<Rows extends Row = Row> {
  rows: Rows[];
  findings: Finding[];
}
