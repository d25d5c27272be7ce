import { type Stamp, stampsOf } from './timestamps.ts';

/** The length of a long traceback. */
const LOOK_BACK_LINES = 64;

/** Tells the last time in the few lines before an error that has none. Lines are parsed only then, and once. */
export class RecentTime {
  private readonly lines: string[] = [];
  private count = 0;
  private searchedCount = 0;
  private found: { stamp: Stamp; position: number } | undefined;

  remember(line: string): void {
    this.lines[this.count++ % LOOK_BACK_LINES] = line;
  }

  latest(): Stamp | undefined {
    const oldest = this.count - LOOK_BACK_LINES;
    for (let position = this.count - 1; position >= Math.max(oldest, this.searchedCount); position--) {
      const { own, outer } = stampsOf(this.lines[position % LOOK_BACK_LINES] ?? '');
      const stamp = own ?? outer;
      if (!stamp) continue;
      this.found = { stamp, position };
      break;
    }
    this.searchedCount = this.count;
    return this.found && this.found.position >= oldest ? this.found.stamp : undefined;
  }
}
