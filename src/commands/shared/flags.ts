import { Option } from 'commander';
import { ToolError, usageError } from '../../report/errors.ts';
import { parseInteger } from '../../report/units.ts';

/** An option whose value goes through `parse`, with the flag named in any complaint. */
export function flag<Value>(
  flags: string,
  description: string,
  parse: (text: string, previous: Value | undefined) => Value,
): Option {
  const option = new Option(flags, description);
  return option.argParser((text: string, previous: Value | undefined) => {
    try {
      return parse(text, previous);
    } catch (error) {
      if (!(error instanceof ToolError)) throw error;
      const name = [option.short, option.long].filter(Boolean).join('/');
      throw usageError(`${name}: ${error.message}`, error.findings[0]?.advice);
    }
  });
}

export function integer(min: number, max: number): (text: string) => number {
  return (text) => parseInteger(text, min, max);
}

export function oneOf<Choice extends string>(choices: readonly Choice[]): (text: string) => Choice {
  return (text) => {
    const choice = choices.find((candidate) => candidate === text.trim().toLowerCase());
    if (choice === undefined) throw usageError(`"${text}" is not one of ${choices.join(', ')}`);
    return choice;
  };
}

/** A comma-separated list, which may also be given by repeating the flag. */
export function listOf<Item>(parse: (text: string) => Item): (text: string, previous?: Item[]) => Item[] {
  return (text, previous = []) => [...new Set([...previous, ...text.split(',').map((item) => parse(item))])];
}

export function repeatable(text: string, previous: string[] = []): string[] {
  return [...previous, text];
}
