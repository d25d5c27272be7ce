import { stopsHccl } from '../../diagnose/doctor/hccl-causes.ts';
import type { Session } from '../../jobs/session.ts';
import { within } from '../../jobs/waiting.ts';
import { type Finding, infoFinding } from '../../report/findings.ts';
import type { Context } from './command.ts';

const EXAMINATION_LIMIT_MS = 5000;
const STARTING_CALL = /^(aclInit|aclrtGetDeviceCount|aclrtSetDevice|HcclGetRootInfo|HcclCommInit\w+) failed/;
const STARTING_FAILURES = ['no-device', 'library-missing', 'library-unloadable'];

function failedToStart({ id, message }: Finding): boolean {
  return STARTING_FAILURES.includes(id) || (id === 'call-failed' && STARTING_CALL.test(message));
}

/** A bare error number helps nobody, so a run that never got going also gets the doctor's findings. */
export async function explainFailedStart({ report, signal, global }: Context, session: Session): Promise<void> {
  const failure = report.findings.filter(failedToStart);
  if (failure.length === 0 || report.results.length > 0 || signal.aborted) return;
  const { examine } = await import('../../diagnose/doctor/examine.ts');
  const explained = await within(EXAMINATION_LIMIT_MS, examine(session, { devices: global.devices, failure }));
  if (!explained) return;
  // A mistyped HCCL_* variable must not take a device out of service.
  const excused = (finding: Finding): Finding =>
    explained.some(stopsHccl) && finding.id === 'call-failed' && finding.message.startsWith('Hccl')
      ? infoFinding('consequence', `as a result, ${finding.message}`)
      : finding;
  report.findings = [...explained.map(excused), ...report.findings.filter((finding) => !failure.includes(finding))];
}
