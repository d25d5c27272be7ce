import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { expect, onTestFinished, test, vi } from 'vitest';
import { rowsOfKind } from '../support/cli.ts';
import { runProfile } from '../support/traces.ts';

/** Runs in the page. It is text, since the test runner would rewrite an import in a function. */
const READ_PANEL = `(async () => {
  const { TimelinePanel } = await import('./panels/timeline/timeline.js');
  const parsed = TimelinePanel.TimelinePanel.instance().model.parsedTrace();
  const { Renderer, Flows } = parsed.data ?? parsed;
  const lanes = [...Renderer.processes.values()].map(({ threads }) => [...threads.values()]);
  return {
    lanes: lanes.map((threads) => threads.map(({ name }) => name)),
    spans: lanes.flat().reduce((sum, { entries }) => sum + entries.length, 0),
    arrows: Flows.flows.map((flow) => flow.map(({ name }) => name).join(' to ')),
  };
})()`;

/** What the Performance panel of Chromium's developer tools makes of a trace. */
async function openInChromium(folder) {
  const executablePath = process.env.CHROMIUM ?? '/usr/bin/chromium';
  const browser = await chromium.launch({ executablePath, args: ['--no-sandbox'] });
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.goto('devtools://devtools/bundled/devtools_app.html?panel=timeline');
  await page.locator('input[type=file]').first().setInputFiles(join(folder, 'trace.json'));
  return vi.waitFor(() => page.evaluate(READ_PANEL), 60_000);
}

test('Chromium finds a host lane and a stream lane for each rank, and every span that the report counts', async () => {
  const { report, folder } = await runProfile('--sim -- bench allreduce --ranks 4 -e 1M');
  const { lanes, spans } = await openInChromium(folder);
  expect(lanes).toEqual([0, 1, 2, 3].map((device) => ['host calls', `device ${device} stream 0`]));
  expect(spans).toBe(rowsOfKind(report, 'trace')[0].spans);
});

test('Chromium ties each arrow from a record to its wait', async () => {
  const { folder } = await runProfile('--sim --devices 0,1');
  expect((await openInChromium(folder)).arrows).toEqual(Array(16).fill('record to wait'));
});
