import { spawn } from 'node:child_process';

const TIME_LIMIT_MS = 10_000;
const MAX_OUTPUT_CHARACTERS = 1 << 20;

/**
 * What a system tool prints, whatever its exit status; `null` when it is missing or too slow.
 * It does not wait for a killed tool to go, because one that is stuck in the driver never does.
 */
export function outputOf(program: string, args: string[], env: NodeJS.ProcessEnv): Promise<string | null> {
  // Translated output would not parse, and from the root folder Python imports nothing of the user's.
  const child = spawn(program, args, { env: { ...env, LC_ALL: 'C' }, cwd: '/', stdio: ['ignore', 'pipe', 'ignore'] });
  return new Promise((resolve) => {
    let output = '';
    const kill = (): boolean => child.kill('SIGKILL');
    const finish = (result: string | null): void => {
      clearTimeout(timer);
      process.off('exit', kill);
      kill();
      resolve(result);
    };
    const timer = setTimeout(finish, TIME_LIMIT_MS, null);
    process.once('exit', kill);
    child.stdout.setEncoding('utf8').on('data', (text: string) => {
      if (output.length < MAX_OUTPUT_CHARACTERS) output += text;
    });
    child.on('error', () => finish(null)).on('close', () => finish(output));
  });
}
