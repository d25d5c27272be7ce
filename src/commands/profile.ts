import { collectCommand } from '../diagnose/profile/msprof.ts';
import { usageError } from '../report/errors.ts';
import { addProfilerOptions, type ProfilerFlags, resolveSettings } from './profile/settings.ts';
import type { CommandDefinition } from './shared/command.ts';

export const command: CommandDefinition<ProfilerFlags> = {
  uses: 'devices',
  wrapsCommand: true,
  configure(definition) {
    addProfilerOptions(definition).argument('[command...]', 'after --, the command to profile');
  },
  examples: (name) => [`${name} -- python train.py`],
  async run(_context, flags, args) {
    const advice = `Run it under the vendor's launcher: ${collectCommand(resolveSettings(flags), args)}`;
    throw usageError(`${args[0]} is another program, which cannot be profiled from here`, advice);
  },
};
