/** Who wrote a line, as far as the line tells. */
export interface Origin {
  /** The same for all lines of one process within a file. */
  process: string | undefined;
  rank: number | undefined;
  pid: number | undefined;
  device: number | undefined;
}

/** torchrun's `[rank3]:`, Open MPI's `[1,3]<stderr>:` and srun's `3: `. */
const RANK_PREFIX = /\[(?:rank ?|default)(\d{1,6})\]:|\[\d{1,6},(\d{1,6})\]<std|^ {0,4}(\d{1,4}): /;
const RANK = /(?:RankID:|rankId\[|localUserrank\[|\] rank\[)(\d{1,6})/;
const PID = /\] ?[A-Z_]{2,20}\((\d{1,8}),|[[(]PID: ?(\d{1,8})|pid=(\d{1,8})[,)]/;
const DEVICE = /\b(?:device_?id|dev_?id|Device|deviceLogicId)[=:[](\d{1,3})\b/i;

function numberIn(pattern: RegExp, line: string): number | undefined {
  const match = pattern.exec(line);
  return match ? Number(match[1] ?? match[2] ?? match[3]) : undefined;
}

export function originOf(line: string): Origin {
  const prefixRank = numberIn(RANK_PREFIX, line);
  const pid = numberIn(PID, line);
  const byPid = pid === undefined ? undefined : `pid ${pid}`;
  return {
    process: prefixRank === undefined ? byPid : `rank ${prefixRank}`,
    rank: prefixRank ?? numberIn(RANK, line),
    pid,
    device: numberIn(DEVICE, line),
  };
}
