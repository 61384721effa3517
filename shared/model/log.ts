export type LogFields = Record<string, string | number | boolean | undefined>;

/** Messages are fixed text; what varies goes in the fields. */
export interface Log {
  info(message: string, fields: LogFields): void;
  warn(message: string, fields: LogFields): void;
}
