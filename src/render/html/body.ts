import type { Finding } from '../../report/findings.ts';
import type { Report } from '../../report/report.ts';
import { type Cell, type Column, type Section, styled } from '../section.ts';
import {
  isLineToType,
  machineLines,
  provenanceOf,
  SEVERITY_TONES,
  SIMULATED_NOTE,
  suspectText,
  titleOf,
  verdictLabel,
  verdictOf,
} from '../summary.ts';
import type { Chart } from './charts.ts';
import { html, type Markup } from './markup.ts';

function prose(texts: string[], isCode: (line: string) => boolean): Markup[] {
  const lines = texts.flatMap((text) => text.split('\n')).filter((line) => line.trim());
  return lines.map((line) => (isCode(line) ? html`<pre>${line}</pre>` : html`<p>${line}</p>`));
}

export function headerHtml(report: Report): Markup {
  const { tone, detail } = verdictOf(report);
  return html`<header class="${tone}">
<h1>${verdictLabel(report)} <small>${titleOf(report)}</small></h1>
<p>${detail}</p>
${machineLines(report).map((line) => html`<p class="dim">${line}</p>`)}
</header>
${report.simulated ? html`<p class="simulated"><b>SIMULATED</b>: ${SIMULATED_NOTE}.</p>` : ''}`;
}

export function findingHtml({ severity, id, message, suspects, advice }: Finding, report: Report): Markup {
  return html`<div class="finding ${SEVERITY_TONES[severity]}"><b>${severity}</b> <span class="dim">${id}</span>
<p>${message}</p>
${suspects.map((suspect) => html`<p>Suspect: <b>${suspectText(suspect, report)}</b></p>`)}
${prose(advice ? [advice] : [], isLineToType)}</div>
`;
}

export function figureHtml({ title, type }: Chart): Markup {
  return html`<figure class="${type}"><figcaption>${title}</figcaption>
<div><canvas role="img" aria-label="${title}"></canvas></div></figure>
`;
}

function cellHtml(cell: Cell, { align, wrap }: Column): Markup {
  const { text, tone, bar, shade } = styled(cell);
  const classes = [align, wrap && 'wrap', tone, bar !== undefined && 'bar', shade !== undefined && 'shade'];
  const share = bar ?? shade;
  const style = share === undefined ? '' : html` style="--share:${share.toFixed(3)}"`;
  return html`<td class="${classes.filter(Boolean).join(' ')}"${style}>${text}</td>`;
}

function tableHtml({ columns, rows }: Section): Markup {
  const headers = columns.map(({ header, align = 'left' }) => html`<th class="${align}">${header}</th>`);
  const body = rows.map(
    (row) => html`<tr>${columns.map((column, index) => cellHtml(row[index] ?? '', column))}</tr>\n`,
  );
  return html`<div class="scroll"><table><thead><tr>${headers}</tr></thead><tbody>\n${body}</tbody></table></div>`;
}

export function sectionHtml(section: Section): Markup {
  const { title, rows, notes = [] } = section;
  return html`<section>${title ? html`<h2>${title}</h2>` : ''}
${rows.length > 0 ? tableHtml(section) : ''}${prose(notes, (line) => line.startsWith(' '))}</section>
`;
}

export function footerHtml(report: Report): Markup {
  const details = JSON.stringify({ options: report.options, nodes: report.environment.nodes }, null, 2);
  return html`<footer><p>${provenanceOf(report)}</p>
<details><summary>Options and environment</summary><pre>${details}</pre></details></footer>`;
}
