import type { Finding, Suspect } from '../report/findings.ts';
import type { Place } from './protocol.ts';
import { placeKey } from './session.ts';

export interface DeviceIdentity extends Place {
  physicalId: number | null;
  pciBusId: string | null;
}

/** Adds the ids that stay the same outside the container, which are the ones that a technician needs. */
export function identifySuspects(findings: readonly Finding[], identities: readonly DeviceIdentity[]): void {
  const known = new Map(identities.map((identity) => [placeKey(identity), identity]));
  const identified = (suspect: Suspect): Suspect => {
    const { node, device, peer } = suspect;
    if (device === undefined || device === null) return suspect;
    const own = known.get(placeKey({ node, device }));
    const other = peer === undefined ? undefined : known.get(placeKey({ node, device: peer }));
    return {
      ...suspect,
      physicalId: suspect.physicalId ?? own?.physicalId ?? null,
      pciBusId: suspect.pciBusId ?? own?.pciBusId ?? null,
      ...(other && { peerPhysicalId: other.physicalId, peerPciBusId: other.pciBusId }),
    };
  };
  for (const finding of findings) finding.suspects = finding.suspects.map(identified);
}
