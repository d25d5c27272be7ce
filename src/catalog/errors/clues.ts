import type { Failure } from './failure.ts';

/** Something that each rank logs, and that explains a timeout only when two ranks differ in it. */
export interface Disagreement {
  /** Finds the lines, as a failure's wording does. */
  wording: readonly string[];
  /** Ranks with the same `scope` group should have the same `value` group. */
  pattern: RegExp;
  failure: Failure;
}

export const DISAGREEMENTS: readonly Disagreement[] = [
  {
    wording: ['logicSuperPodId['],
    pattern: /logicSuperPodId\[(?<scope>[^\]]{1,128})\], phySuperPodId\[(?<value>\d{1,20})\]/,
    failure: {
      id: 'superpods-joined',
      title: 'Ranks of two physical super pods share one logical id, so they time out connecting',
      weight: 'cause',
      causes: ['superpod-id'],
      sharedCode: 'EI0006',
    },
  },
  {
    wording: ['TLS SWITCH ('],
    pattern: /TLS SWITCH \((?<value>[01])\)/,
    failure: {
      id: 'tls-switches-differ',
      title: 'TLS is on at one end only',
      weight: 'cause',
      causes: ['tls-differs'],
    },
  },
  {
    wording: ['| LinkInfo'],
    pattern: /\| {1,8}(?<value>ENABLE|DISABLE) {1,8}\| LinkInfo/,
    failure: { id: 'tls-states-differ', title: 'TLS is on at one end only', weight: 'cause', causes: ['tls-differs'] },
  },
  {
    wording: ['Task run failed, base information', 'Alloc transports failed'],
    pattern: /tag\[(?<value>AllReduce|AllGather|ReduceScatter|Broadcast|Reduce|Scatter)_(?<scope>[^\]]{1,128})\]/,
    failure: {
      id: 'collectives-differ',
      title: 'Ranks of one communicator timed out in different collectives',
      weight: 'cause',
      causes: ['calls-differ'],
    },
  },
];

/** Where a victim says that the trouble lies; `$1` and `$2` stand for the pattern's groups. */
export const POINTERS: readonly [pattern: RegExp, template: string][] = [
  [/(?:Failed to connect agent|unconnected ranks: ")\[([\d,]{0,200}\d)/, 'ranks $1, which never connected'],
  [/(?:Exception Location\[IP\/ID\]:|crimer rank ?)\[([\w.:]{1,64})\/(\d+)\]/, 'device $2 of $1'],
  [/(?:dstRank \(|Peer information: )server ([\w.:-]{1,64}), device ID (\d+)/, 'device $2 of $1'],
  [/remoteIP\{server\[([\w.:]{1,64})\]/, 'server $1'],
  [/(?:remoteUserrank\[|[Rr]emote rank: ?\[|Waiting peer rank: )(\d{1,6})\b/, 'rank $1'],
  [/connect server\[([\w.:]{1,64}) : (\d+)\]/, 'the root at $1, port $2'],
];
