import { Option } from 'commander';
import type { NodeInventory } from '../bench/inventory/types.ts';
import { noneOccupied } from '../diagnose/doctor/rules/occupancy.ts';
import { visibleDevicesFindings } from '../diagnose/doctor/rules/visible-devices.ts';
import { healthFindings } from '../diagnose/health.ts';
import { VISIBLE_DEVICES_VARIABLE } from '../install/visible-devices.ts';
import { readNodeInventory } from '../jobs/inventory.ts';
import { identifySuspects } from '../jobs/suspects.ts';
import { asWarning, errorFinding, type Finding } from '../report/findings.ts';
import type { CommandDefinition } from './shared/command.ts';
import { openSession } from './shared/session.ts';
import { addWatchFlag, onceOrWatch, refuseUnwatchableFormat, type WatchFlags } from './shared/watch.ts';

interface Flags extends WatchFlags {
  topology?: boolean;
  open?: boolean;
}

/** What would stop a job is only a warning here, as long as there are devices to show. */
function hindrances(inventory: NodeInventory): Finding[] {
  const hidden = visibleDevicesFindings(process.env[VISIBLE_DEVICES_VARIABLE], inventory.physicalIds ?? []);
  if (inventory.visibleCount === 0) return hidden;
  return [...hidden, ...noneOccupied({ inventory })].map(asWarning);
}

function topologyFindings({ devices, links, failures, dcmiFailure }: NodeInventory): Finding[] {
  if (devices.length < 2 || failures.length > 0 || links.some(({ link }) => link !== null)) return [];
  const message = `the topology cannot be read: ${dcmiFailure?.message ?? 'the driver does not give it for this chip'}`;
  const advice = 'To measure each pair instead:\n  ascend-rt bench copy --all-pairs';
  return [errorFinding('environment', 'no-topology', message, advice)];
}

export const command: CommandDefinition<Flags> = {
  uses: 'devices',

  configure(command) {
    command
      .description(
        'List the devices with all their ids, health, memory, sensors and processes. ' +
          "It reads the driver's management library and opens no device, so it is safe beside a running job; " +
          'only without that library does it open them.',
      )
      .addOption(new Option('--topology', 'also show how each pair of devices is linked'))
      .addOption(new Option('--open', 'open each device and show what the runtime sees').conflicts('topology'));
    addWatchFlag(command);
  },

  examples: () => ['devices', 'devices --topology', 'devices --watch 5s --output npu.prom', 'devices --json --sim'],

  async run(context, flags) {
    const { report, global } = context;
    refuseUnwatchableFormat(context, flags);
    const session = await openSession(context);
    const open = flags.open ? 'always' : 'without-dcmi';
    await onceOrWatch(context, flags, async () => {
      const inventory = await readNodeInventory(session, 0, {
        devices: global.devices,
        topology: flags.topology,
        open,
      });
      const { devices, links, failures } = inventory;
      context.signal.throwIfAborted();
      report.simulated ||= inventory.simulated;
      report.results.push(...devices, ...links);
      identifySuspects(failures, devices);
      report.findings.push(...hindrances(inventory), ...failures, ...healthFindings(devices));
      if (flags.topology) report.findings.push(...topologyFindings(inventory));
    });
  },
};
