import { errorFinding, type Finding } from './findings.ts';

/** A failure that we foresaw. It ends a command with its findings; any other error is our own bug. */
export class ToolError extends Error {
  readonly findings: Finding[];

  constructor(...findings: [Finding, ...Finding[]]) {
    super(findings[0].message);
    this.findings = findings;
  }
}

export function usageError(message: string, advice: string | null = null): ToolError {
  return new ToolError(errorFinding('usage', 'bad-usage', message, advice));
}

export function environmentError(id: string, message: string, advice: string | null = null): ToolError {
  return new ToolError(errorFinding('environment', id, message, advice));
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

const FILE_PROBLEMS: Record<string, string> = {
  ENOENT: 'no such file or folder',
  EACCES: 'permission denied',
  EPERM: 'permission denied',
  EISDIR: 'it is a folder',
  ENOTDIR: 'part of the path is not a folder',
  EROFS: 'the file system is read-only',
  ENOSPC: 'the disk is full',
  ENAMETOOLONG: 'the name is too long',
};

/** A file system error in plain words, without Node's code and system call. */
export function fileProblem(error: unknown): string {
  return FILE_PROBLEMS[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
}

/** When a release fails while an error unwinds, `using` wraps both. The first one is the cause. */
export function rootCause(error: unknown): unknown {
  const wrapped = error instanceof Error && error.name === 'SuppressedError';
  return wrapped ? rootCause((error as SuppressedError).suppressed) : error;
}

export function findingsOf(thrown: unknown): Finding[] {
  const error = rootCause(thrown);
  if (error instanceof ToolError) return error.findings;
  const advice = 'This is a bug in ascend-rt. Please report it with the output of the same command with --debug.';
  return [errorFinding('internal', 'internal-error', messageOf(error), advice)];
}
