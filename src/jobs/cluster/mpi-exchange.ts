import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { packageRoot } from '../../install/package.ts';
import { environmentError, ToolError } from '../../report/errors.ts';
import { errorFinding, type Finding } from '../../report/findings.ts';
import { printable } from '../../report/text.ts';
import { formatDuration } from '../../report/units.ts';
import type { MpiLibrary } from '../../runtime/mpi.ts';
import { describeCall } from '../failure-findings.ts';
import { RecordFile } from '../record-file.ts';
import { within } from '../waiting.ts';
import type { Invitation } from './dial.ts';
import type { Launch } from './launchers.ts';
import { mpiLibraryFor } from './mpi-libraries.ts';

const ENTRY = join(packageRoot, 'dist/mpi.js');
const KEPT_OUTPUT_CHARACTERS = 400;
const WITHOUT_MPI_ADVICE = 'Add --master HOST:PORT, with the address of the first host, to do without MPI.';

export interface MpiRequest {
  mpi: MpiLibrary;
  processes: number;
  /** Only process 0's matters. */
  text: string;
}

export type MpiReply = { text: string } | { findings: Finding[] };

interface MpiChild {
  /** Resolves once it has gone, since the launcher takes it for this process until it has finalized. */
  reply: Promise<MpiReply>;
  kill(): void;
}

function startChild(request: MpiRequest, record: RecordFile): MpiChild {
  const stdio: ('ignore' | 'pipe' | 'ipc' | number)[] = ['ignore', 'pipe', 'pipe', 'ipc', record.descriptor];
  const env: NodeJS.ProcessEnv = { ...process.env, NODE_EXTRA_CA_CERTS: undefined };
  // MPICH reaches its launcher through an inherited socket, which Node would close in a child.
  if (env.PMI_FD) env.PMI_FD = String(stdio.push(Number(env.PMI_FD)) - 1);
  const child = spawn(process.execPath, [ENTRY, String(process.pid)], { env, stdio });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream?.setEncoding('utf8').on('data', (text: string) => {
      output = (output + text).slice(0, KEPT_OUTPUT_CHARACTERS);
    });
  }
  let received: MpiReply | undefined;
  child.on('message', (message: MpiReply) => {
    received = message;
  });
  const reply = new Promise<MpiReply>((resolve, reject) => {
    const fail = (why: string): void => {
      const message = `MPI failed ${describeCall(record.read().call)}: ${printable(why).replace(/[\s-]{2,}|\n/g, ' ')}`;
      reject(environmentError('mpi-failed', message.trim(), WITHOUT_MPI_ADVICE));
    };
    child.on('error', ({ message }) => fail(message));
    child.on('close', (code, signal) => (received ? resolve(received) : fail(output || `${signal ?? code}`)));
  });
  child.send(request, () => {});
  return { reply, kill: () => child.kill('SIGKILL') };
}

/** Takes process 0's invitation to all the others. MPI runs in a child, because it can neither time out nor be stopped. */
export async function shareOverMpi(launch: Launch, own: Invitation | null, timeoutMs: number): Promise<Invitation> {
  const mpi = mpiLibraryFor(launch.launcher === 'openmpi' ? 'openmpi' : 'mpich', process.env);
  const { processes } = launch.seat;
  const record = new RecordFile();
  const child = startChild({ mpi, processes, text: JSON.stringify(own) }, record);
  try {
    const reply = await within(timeoutMs, child.reply);
    if (reply && 'text' in reply) return JSON.parse(reply.text);
    const [failure] = reply?.findings ?? [];
    if (failure) throw new ToolError({ ...failure, advice: `${failure.advice ?? ''} ${WITHOUT_MPI_ADVICE}`.trim() });
    const waited = `${formatDuration(timeoutMs)} ${describeCall(record.read().call)}`;
    const message = `not all of the ${processes} processes joined: MPI waited for ${waited}`;
    const advice = `MPI cannot tell which are missing, but the rendezvous can. ${WITHOUT_MPI_ADVICE}`;
    throw new ToolError(errorFinding('busy', 'node-absent', message, advice));
  } finally {
    child.kill();
    record.close();
  }
}
