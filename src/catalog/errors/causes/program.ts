import type { Cause } from '../cause.ts';

/** The user's program, on this rank or another. */
export const PROGRAM_CAUSES = {
  'peer-failed': {
    place: 'peer',
    summary: 'Another rank failed or exited first. The ranks that report this are its victims.',
    test: 'Give `ascend-rt explain` the logs of all ranks and nodes: look for one with another error, or with none.',
    cure: 'Fix that rank. A longer timeout does not help.',
  },
  'peer-late': {
    place: 'peer',
    summary: 'Another rank is stuck, or reached this point later than the timeout allows.',
    test: 'Its log has no error and lags behind; `py-spy dump --pid PID` shows where it is.',
    cure: 'Fix what holds it up. Only for a slow start or step, raise HCCL_CONNECT_TIMEOUT or HCCL_EXEC_TIMEOUT.',
  },
  'calls-differ': {
    place: 'code',
    summary: 'The ranks called different collectives, or gave them different counts, types or buffer sizes.',
    test: 'Run with HCCL_ENTRY_LOG_ENABLE=1 and compare the last Entry- lines of each rank.',
    cure: 'Make every rank issue the same calls in the same order, with as many batches and the same HCCL_BUFFSIZE.',
  },
  'bad-buffer': {
    place: 'code',
    summary: 'A buffer was too small, or it or the communicator was freed while a copy still ran.',
    test: 'It fails at the same step on other nodes too.',
    cure: 'Check the counts, and synchronise the stream before freeing anything.',
  },
  'kernel-bug': {
    place: 'code',
    summary: 'An operator was given data that it cannot handle, such as an index out of range, or has a bug.',
    test: 'It follows the job to other devices. With ASCEND_LAUNCH_BLOCKING=1 the traceback stops at the operator.',
    cure: 'Check the inputs of the operator that the log names; report it if they are valid.',
  },
  'operator-input': {
    place: 'code',
    summary: 'An operator does not accept this shape, data type or attribute.',
    test: 'The message names the operator and the argument.',
    cure: 'Change or cast the input, or use a CANN that supports it.',
  },
  'bad-argument': {
    place: 'code',
    summary: 'The program made a call with a bad argument, or at the wrong time.',
    test: 'The message names the call, and it fails alike on any node.',
    cure: 'Correct the call.',
  },
  'no-context': {
    place: 'code',
    summary: 'A thread called the runtime without setting a device, or after resetting it.',
    test: 'It is the first error of its process. After another error it is only an echo.',
    cure: 'Set the device, or the context, in each thread that uses it.',
  },
  'wrong-context': {
    place: 'code',
    summary: 'A stream or event was used while another device was current.',
    test: 'It passes with one device for each process.',
    cure: 'Switch to the device that the stream was created on before using it.',
  },
  'capture-violation': {
    place: 'code',
    summary: 'The program synchronised, copied or used the default stream during a graph capture.',
    test: 'It passes with graph capture off.',
    cure: 'Move the call out of the capture, or capture in relaxed mode.',
  },
  'unsupported-on-chip': {
    place: 'code',
    summary: 'The program asks for something that this chip does not offer.',
    test: "It fails with the newest driver and CANN too; the vendor's page for the call lists the chips.",
    cure: 'Turn the feature off, or run on a chip that has it.',
  },
  'program-error': {
    place: 'code',
    summary: 'The program raised an error of its own.',
    test: 'Read the traceback above the line.',
    cure: 'Fix what it names: the code, its input or a missing package.',
  },
  'native-crash': {
    place: 'code',
    summary: 'Native code crashed in the process.',
    test: 'Run with PYTHONFAULTHANDLER=1, or open the core dump, to see in which library.',
    cure: "Report it to that library's makers, after checking versions with `ascend-rt doctor`.",
  },
} satisfies Record<string, Cause>;
