import type { Disagreement } from '../../catalog/errors/clues.ts';
import type { Sighting } from './burst.ts';
import { addMember, newTally, type Tally } from './tally.ts';

const MAX_SCOPES = 1024;

interface Claim {
  value: string;
  process: string;
}

/** Watches, across all files, for two processes that log different values of something that they must share. */
export class DisagreementWatch {
  private readonly firstClaims = new Map<string, Claim>();
  private readonly found = new Map<Disagreement, Tally>();

  note(disagreement: Disagreement, file: string, sighting: Sighting): void {
    const { scope = '', value } = disagreement.pattern.exec(sighting.text)?.groups ?? {};
    if (value === undefined || this.found.has(disagreement)) return;
    const key = `${disagreement.failure.id} ${scope}`;
    const process = `${file}: ${sighting.origin.pid ?? sighting.origin.process}`;
    const first = this.firstClaims.get(key);
    if (!first) {
      if (this.firstClaims.size < MAX_SCOPES)
        this.firstClaims.set(structuredClone(key), structuredClone({ value, process }));
    } else if (first.value !== value && first.process !== process) {
      const tally = newTally(disagreement.failure, sighting.quote(), undefined);
      addMember(tally.pids, sighting.origin.pid);
      this.found.set(disagreement, tally);
    }
  }

  get tallies(): Tally[] {
    return [...this.found.values()];
  }
}
