const FORMAT = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit" } as const;

/** A time in UTC that is a word of a sentence. One in quotes, or by itself, is a value. */
const IN_SENTENCE = /(?<= )\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z(?![\w"'])/g;

export function localTimeOf(date: Date): string {
  return date.toLocaleString(undefined, FORMAT);
}

export function withLocalTimes(text: string): string {
  return text.replace(IN_SENTENCE, (time) => (Number.isNaN(Date.parse(time)) ? time : localTimeOf(new Date(time))));
}
