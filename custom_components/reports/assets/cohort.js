// The cohort's subjects. A subject is a cine, a lone stack, or the ED and the ES stack of a pair.

const WORST_FIRST = ["failed", "missing", "check", "ok"];
const NAMES = new Intl.Collator("en", { numeric: true });

class Subject {
  /** `rows` holds one case, or a pair's ED and then its ES. */
  constructor(rows) {
    const [first] = rows;
    this.rows = rows;
    this.name = first.pair ?? first.name;
    this.status = WORST_FIRST.find((status) => rows.some((row) => row.status === status));
    this.verdict = rows.every((row) => row.verdict === first.verdict) ? first.verdict : undefined;
    if (rows.some((row) => row.verdict === "rejected")) this.verdict = "rejected";
    this.corrected = rows.some((row) => row.corrected);
    this.older = rows.some((row) => row.older);
    this.note = [...new Set(rows.map((row) => row.note).filter(Boolean))].join(" ");
    this.listed = Object.assign({}, ...rows.map((row) => row.listed).reverse());
    this.values = { ...first.values };
    const own = (key) => rows.map((row) => row.values?.[key]).filter((value) => value != null);
    if (own("dice").length) this.values.dice = sum(own("dice")) / own("dice").length;
    if (own("confidence").length) this.values.confidence = Math.min(...own("confidence"));
  }

  /** Each flag once, with the index of the row that raised it. */
  get flags() {
    const all = this.rows.flatMap((row, member) => (row.flags ?? []).map((flag) => ({ ...flag, member })));
    const key = (flag) => `${flag.slice == null ? "" : flag.member} ${flag.text}`;
    return all.filter((flag, index) => all.findIndex((other) => key(other) === key(flag)) === index);
  }

  get message() {
    return this.rows[0].cause ?? this.flags.map((flag) => flag.text).join(" ");
  }

  matches(words) {
    const marks = [
      this.status,
      this.verdict ?? "unreviewed",
      this.corrected && "corrected",
      this.older && "older weights",
    ];
    const texts = [this.name, ...this.rows.map((row) => row.name), ...marks, this.note, ...Object.values(this.listed)];
    const text = texts.filter(Boolean).join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  }
}

class Cohort {
  constructor(content) {
    Object.assign(this, content);
    this.byId = new Map(content.rows.map((row) => [row.id, row]));
    this.regroup();
  }

  /** Take newer rows. Whether weights are the older ones is known only of the cohort as a whole. */
  update(rows) {
    for (const row of rows) this.byId.set(row.id, { ...row, older: this.byId.get(row.id)?.older });
    this.regroup();
  }

  regroup() {
    const rows = [...this.byId.values()].filter((row) => !(row.phase === "ES" && this.byId.has(row.partner)));
    this.subjects = rows.map((row) => new Subject([row, this.byId.get(row.partner)].filter(Boolean)));
    this.held = this.columns.filter((column) => this.subjects.some((one) => one.values[column.key] != null));
  }

  find(name) {
    const byCase = this.subjects.find((subject) => subject.rows.some((row) => row.name === name));
    return byCase ?? this.subjects.find((subject) => subject.name === name);
  }

  /** Filter and sort. `sort` is a column's key, led by a minus for descending order; blanks always come last. */
  listed(filter = "", sort = "") {
    const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
    const [key, sign] = [sort.replace(/^-/, "") || "status", sort.startsWith("-") ? -1 : 1];
    const own = {
      name: (one) => one.name,
      status: (one) => WORST_FIRST.indexOf(one.status),
      verdict: (one) => one.verdict,
    };
    const value = Object.hasOwn(own, key) ? own[key] : (one) => one.values[key];
    const compare = (a, b) => {
      if (a == null || b == null) return (a == null) - (b == null);
      return sign * (typeof a === "number" && typeof b === "number" ? a - b : NAMES.compare(a, b));
    };
    const confidence = (one) => one.values.confidence ?? 1;
    return this.subjects
      .filter((subject) => !words.length || subject.matches(words))
      .sort((a, b) => compare(value(a), value(b)) || confidence(a) - confidence(b) || NAMES.compare(a.name, b.name));
  }
}
