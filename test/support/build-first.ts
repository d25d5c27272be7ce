import { execFileSync } from 'node:child_process';

/** The tests run the real binary, so it must be built from the sources as they are now. */
export default function buildFirst() {
  execFileSync('npm', ['run', '--silent', 'build'], { stdio: 'inherit' });
}
