import type { StopReason } from '../../report/rows/common.ts';
import { type Summary, summarize } from '../../report/statistics.ts';
import type { Batch, Stream } from '../../runtime/backend.ts';
import { callMonitor } from '../../runtime/call-monitor.ts';
import { createTimer, type Timer } from '../../runtime/timer.ts';
import type { Sampler } from '../sampling.ts';

export interface KernelTimes {
  timeUs: Summary;
  launchUs: Summary;
  roundTripUs: Summary;
  callsPerSample: number;
  stoppedBy: StopReason;
}

function queueHeld(stream: Stream, timer: Timer, launch: Batch, calls: number): void {
  using _hold = stream.hold();
  timer.mark();
  launch(calls);
  timer.mark();
}

/** The stream is held while a batch is queued, so that the time to launch stays out of the time to run. */
function sampleRunTime(stream: Stream, launch: Batch, sampler: Sampler): StopReason {
  using timer = createTimer(stream, 'device');
  timer.reserve(2);
  const timeBatch = (calls: number): number[] => {
    callMonitor.throwIfCancelled();
    queueHeld(stream, timer, launch, calls);
    return timer.finish();
  };
  for (let warmup = sampler.nextWarmup(); warmup.length > 0; warmup = sampler.nextWarmup()) warmup.forEach(timeBatch);
  const startedMs = performance.now();
  for (;;) {
    const round = sampler.nextRound(performance.now() - startedMs);
    if (typeof round === 'string') return round;
    sampler.add(round, round.flatMap(timeBatch));
  }
}

/** Single launches into an idle stream, on the host's clock. */
function sampleLatency(stream: Stream, launch: Batch, samples: number): Pick<KernelTimes, 'launchUs' | 'roundTripUs'> {
  const launchesUs: number[] = [];
  const roundTripsUs: number[] = [];
  while (launchesUs.length < samples) {
    callMonitor.throwIfCancelled();
    const startedMs = performance.now();
    launch(1);
    const launchedMs = performance.now();
    stream.synchronize();
    roundTripsUs.push((performance.now() - startedMs) * 1000);
    launchesUs.push((launchedMs - startedMs) * 1000);
  }
  return { launchUs: summarize(launchesUs), roundTripUs: summarize(roundTripsUs) };
}

export function timeKernel(stream: Stream, launch: Batch, sampler: Sampler): KernelTimes {
  const stoppedBy = sampleRunTime(stream, launch, sampler);
  const { samplesUs, batchCalls } = sampler;
  const latency = sampleLatency(stream, launch, samplesUs.length);
  return { timeUs: summarize(samplesUs), ...latency, callsPerSample: batchCalls, stoppedBy };
}
