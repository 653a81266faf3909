import Table from 'cli-table3';

type Cell = string | number | undefined;

const borders = ['top', 'bottom', 'left', 'right', 'mid'].flatMap((side) => [side, `${side}-mid`]);
const corners = ['top-left', 'top-right', 'bottom-left', 'bottom-right'];
const chars = { ...Object.fromEntries([...borders, ...corners].map((name) => [name, ''])), middle: '   ' };
const style = { head: [], border: [], 'padding-left': 0, 'padding-right': 0 };

/** Tags, statuses and messages are other people's text, which must not steer the reader's terminal. */
export function printable(text: string): string {
  return text.replace(/(?!\n)\p{Cc}/gu, '?');
}

/** Columns as kubectl prints them, so that `grep` and `awk` work. No rows, no table. */
export function table(head: string[], rows: Cell[][]): string {
  if (rows.length === 0) return '';
  const layout = new Table({ head, chars, style });
  layout.push(...rows.map((row) => row.map((cell) => printable(String(cell ?? '') || '-').replaceAll('\n', ' '))));
  return layout.toString().replace(/ +$/gm, '');
}

export function paragraphs(...parts: string[]): string {
  return parts.filter((part) => part !== '').join('\n\n');
}

export function json(value: unknown): string {
  return JSON.stringify(value, null, 2);
}

export function count(number: number, one: string, many = `${one}s`): string {
  return `${number} ${number === 1 ? one : many}`;
}

export function dollars(amount: number): string {
  return `$${amount.toFixed(2)}`;
}

export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;
}
