import { create } from 'xmlbuilder2';
import type { Report } from '../report/report.ts';
import { printable } from '../report/text.ts';
import type { Renderer } from './formats.ts';
import { casesOf, findingsText, type TestCase } from './junit/cases.ts';
import { machineLines, markedIfSimulated, titleOf } from './summary.ts';

/** xmlbuilder2 takes what looks like an entity for one, so `&` is escaped beforehand; it escapes the rest. */
function literal(text: string): string {
  return printable(text).replaceAll('&', '&amp;');
}

function seconds(durationMs: number): string {
  return (durationMs / 1000).toFixed(3);
}

function caseElement({ name, durationMs = 0, result }: TestCase, classname: string): object {
  const attributes = { '@name': literal(name), '@classname': classname, '@time': seconds(durationMs) };
  if (!result) return attributes;
  const { element, message, type, detail } = result;
  if (element === 'skipped') return { ...attributes, skipped: { '@message': literal(message) } };
  return { ...attributes, [element]: { '@message': literal(message), '@type': type, '#': literal(detail || message) } };
}

function propertyElements(report: Report): object[] {
  const { simulated, status, environment } = report;
  const properties = {
    simulated: `${simulated}`,
    status,
    tool: environment.tool,
    machine: machineLines(report).join('; '),
  };
  return Object.entries(properties).map(([name, value]) => ({ '@name': name, '@value': literal(value) }));
}

export const render: Renderer = (report) => {
  const cases = casesOf(report);
  const count = (element: string): number => cases.filter(({ result }) => result?.element === element).length;
  const name = literal(markedIfSimulated(titleOf(report), report));
  const totals = {
    '@name': name,
    '@tests': cases.length,
    '@failures': count('failure'),
    '@errors': count('error'),
    '@skipped': count('skipped'),
    '@time': seconds(report.durationMs),
  };
  const testsuite = {
    ...totals,
    '@timestamp': literal(report.startedAt.replace(/(\.\d+)?Z$/, '')),
    '@hostname': literal(report.environment.nodes[0]?.host ?? 'localhost'),
    properties: { property: propertyElements(report) },
    testcase: cases.map((each) => caseElement(each, name)),
    'system-out': literal(findingsText(report.findings, report)),
  };
  const document = create({ encoding: 'UTF-8', invalidCharReplacement: '' }).ele({
    testsuites: { ...totals, testsuite },
  });
  return `${document.end({ prettyPrint: true })}\n`;
};
