import { spawn } from 'node:child_process';

const MAX_OUTPUT_CHARACTERS = 1 << 20;

/**
 * What a system tool prints, whatever its exit status; `null` when it is missing, or still running at `deadline`.
 * It does not wait for a killed tool to go, because one that is stuck in the driver never does.
 */
export function outputOf(
  program: string,
  args: string[],
  env: NodeJS.ProcessEnv,
  deadline: AbortSignal,
): Promise<string | null> {
  const child = spawn(program, args, {
    // Translated output would not parse, and from the root folder Python imports nothing of the user's.
    env: { ...env, LC_ALL: 'C' },
    cwd: '/',
    stdio: ['ignore', 'pipe', 'ignore'],
    signal: deadline,
    killSignal: 'SIGKILL',
  });
  return new Promise((resolve) => {
    let output = '';
    child.stdout.setEncoding('utf8').on('data', (text: string) => {
      if (output.length < MAX_OUTPUT_CHARACTERS) output += text;
    });
    child.on('error', () => resolve(null)).on('close', () => resolve(output));
  });
}
