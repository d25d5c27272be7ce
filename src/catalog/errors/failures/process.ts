import type { Failure } from '../failure.ts';

/** What the system, a launcher or a framework says of a process. */
export const PROCESS_FAILURES: Failure[] = [
  {
    id: 'process-killed',
    title: 'A process was killed',
    weight: 'cause',
    causes: ['host-memory', 'killed-from-outside'],
    isEnding: true,
    wording: ['failed (exitcode: -9)', 'Signal 9 (SIGKILL) received', 'terminated with signal SIGKILL'],
  },
  {
    id: 'process-crashed',
    title: 'A process crashed',
    weight: 'cause',
    causes: ['native-crash', 'mixed-installs'],
    isEnding: true,
    wording: ['failed (exitcode: -11)', 'Signal 11 (SIGSEGV) received', 'Segmentation fault'],
  },
  {
    id: 'disk-full',
    title: 'There is no room left on a disk',
    weight: 'cause',
    causes: ['disk-full'],
    codes: ['EK0204'],
    wording: ['No space left on device'],
  },
  {
    id: 'peer-gone',
    title: 'A process lost its connection to another',
    weight: 'echo',
    causes: ['peer-failed'],
    wording: [
      'Connection closed by peer',
      'Connection reset by peer',
      'failed to recv, got 0 bytes',
      'main process disappeared',
      'BrokenPipeError',
    ],
    onlyIf: /Error|ERROR|[Gg]loo|TCPStore/,
  },
  {
    id: 'program-ended',
    title: 'The program ended with an exception',
    weight: 'echo',
    causes: ['program-error'],
    codes: ['ERR99999'],
  },
  {
    id: 'worker-gone',
    title: 'The launcher saw a worker end',
    weight: 'echo',
    causes: ['peer-failed'],
    wording: [
      'ChildFailedError',
      'ProcessExitedException',
      'ProcessRaisedException',
      'EngineDeadError',
      'Engine core initialization failed',
      'WorkerProc initialization failed',
      'CalledProcessError',
      'ActorDiedError',
      'failed (exitcode: ',
      'mpirun noticed that',
    ],
  },
];
