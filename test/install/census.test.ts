import { expect, test } from 'vitest';
import { takeCensus } from '../../src/install/census.ts';
import { nearCpusOf, numaNodeOf, pcieLinkOf } from '../../src/install/pci.ts';
import { deviceNodeFiles, writeHost } from '../support/host-tree.ts';

function pciFiles(busId, attributes) {
  return Object.fromEntries(
    Object.entries(attributes).map(([name, text]) => [`/sys/bus/pci/devices/${busId}/${name}`, text]),
  );
}

test("the bus count leaves out the vendor's other devices, and a card whose registers no longer answer", () => {
  const npu = { vendor: '0x19e5\n', device: '0xd802\n' };
  const root = writeHost({
    ...deviceNodeFiles([10, 2]),
    ...pciFiles('0000:01:00.0', { ...npu, config: Buffer.from([0xe5, 0x19]) }),
    ...pciFiles('0000:02:00.0', { ...npu, config: Buffer.from([0xff, 0xff]) }),
    ...pciFiles('0000:03:00.0', { ...npu, device: '0xa222\n' }),
    '/.dockerenv': '',
  });
  expect(takeCensus({ root, env: {} })).toEqual({
    inContainer: true,
    nodeIds: [2, 10],
    someWithheld: false,
    busCount: 1,
  });
});

test('a link of unknown speed, and a host without NUMA nodes, give null and not a number', () => {
  const attributes = {
    current_link_speed: 'Unknown\n',
    current_link_width: '0\n',
    numa_node: '-1\n',
    local_cpulist: '0-7\n',
  };
  const host = { root: writeHost(pciFiles('0000:01:00.0', attributes)), env: {} };
  expect([pcieLinkOf, numaNodeOf, nearCpusOf].map((read) => read(host, '0000:01:00.0'))).toEqual([null, null, '0-7']);
});
