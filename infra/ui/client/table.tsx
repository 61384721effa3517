import type { ComponentChildren, JSX } from "preact";
import { Panel } from "./parts.tsx";
import { setQuery, useRoute } from "./routes.ts";

export type Column<T> = readonly [title: string, cell: (row: T) => ComponentChildren, style?: "quiet" | "wide"];
type TableProps<T> = { rows: readonly T[]; keyOf: (row: T) => string | number; columns: Column<T>[]; empty?: string };

/** Where there is no room for its columns, each row is a list of them under their titles. */
export function Table<T>({ rows, keyOf, columns, empty }: TableProps<T>): JSX.Element {
  if (rows.length === 0) return <p class="empty">{empty}</p>;
  return (
    <div class="scroll rows">
      <table>
        <thead>
          <tr>
            {columns.map(([title]) => (
              <th key={title}>{title}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={keyOf(row)}>
              {columns.map(([title, cell, style]) => (
                <td key={title} class={style} data-title={title}>
                  <div>{cell(row)}</div>
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function Filter(props: { label: string; value: string; onChange: (value: string) => void }): JSX.Element {
  return (
    <input
      type="search"
      aria-label={props.label}
      aria-keyshortcuts="/"
      placeholder={`${props.label}  /`}
      value={props.value}
      onInput={(event) => props.onChange(event.currentTarget.value)}
    />
  );
}

type FilteredProps<T> = TableProps<T> & {
  title: string;
  note?: ComponentChildren;
  textOf: (row: T) => string;
  most?: number;
};

/** A panel with the rows whose text holds what the operator has typed. That is kept in the address. */
export function FilteredTable<T>(props: FilteredProps<T>): JSX.Element {
  const { title, note, rows, textOf, most = rows.length, ...table } = props;
  const noun = title.toLowerCase();
  const filter = useRoute().query.get(noun) ?? "";
  const matching = rows.filter((row) => textOf(row).toLowerCase().includes(filter.toLowerCase()));
  const empty = rows.length > 0 ? "Nothing matches." : (table.empty ?? `No ${noun}.`);
  return (
    <Panel
      title={title}
      note={note}
      aside={<Filter label={`Filter ${noun}`} value={filter} onChange={(to) => setQuery(noun, to)} />}
    >
      <Table {...table} rows={matching.slice(0, most)} empty={empty} />
      {matching.length > most && <p class="empty">Filter to see {matching.length - most} more.</p>}
    </Panel>
  );
}
