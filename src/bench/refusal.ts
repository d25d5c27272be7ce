import { CallError } from '../runtime/call-error.ts';

/** What was asked for, or the runtime's refusal when it has no more, or none of that kind. A fault is still thrown. */
export function orRefusal<Value>(obtain: () => Value): Value | CallError {
  try {
    return obtain();
  } catch (error) {
    if (error instanceof CallError && error.meaning.status !== 'fault') return error;
    throw error;
  }
}

export function describeRefusal({ meaning, code }: CallError): string {
  return `${meaning.name} (${code})`;
}
