/** What has happened lately, for the home page. */

export interface JournalEntry {
  time: Date;
  text: string;
  /** Something went wrong. */
  trouble: boolean;
}

const KEPT = 50;

export class Journal {
  /** Newest first. */
  entries: readonly JournalEntry[] = [];
  /** Differs whenever the page would, and from one run of the server to the next. */
  revision = crypto.randomUUID();

  record(text: string, { trouble = false } = {}): void {
    this.entries = [{ time: new Date(), text, trouble }, ...this.entries.slice(0, KEPT - 1)];
    this.touch();
  }

  /** For a change that is not worth a line. */
  touch(): void {
    this.revision = crypto.randomUUID();
  }
}
