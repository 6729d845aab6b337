/**
 * The conditions of --where (src/analysis/filter/expression.c), with what a search box needs
 * besides: a word alone, -word, and terms side by side, which must all hold.
 */

export type Relation = "==" | "<" | "<=" | ">" | ">=" | "~" | "&";

export interface Token {
  text: string;
  offset: number;
}

export interface Comparison {
  kind: "comparison";
  name: Token;
  relation: Relation;
  value: Token;
  /** != and !~, which unlike ! hold only where the field exists. */
  isNegated: boolean;
}

export type Term =
  | Comparison
  | { kind: "word"; word: Token }
  | { kind: "not"; operand: Term }
  | { kind: "all" | "any"; operands: Term[] };

/** What is wrong with a filter, and where. */
export class Mistake extends Error {
  constructor(
    message: string,
    readonly offset: number,
  ) {
    super(message);
  }
}

/** A text as the value of a comparison, in which no character has a meaning. */
export const quoted = (text: string) => `"${text.replace(/["\\]/g, "\\$&")}"`;

const MAX_DEPTH = 64;
const NAME = /[^\s=!<>~&|()"']+/y;
const OPERATOR = /\s*(?:[=!][=~]|[<>]=?|[=~]|&(?!&))/y;
const AMOUNT = /[\d.]+ +(?:[kmgt]i?b|[kmgb]|[nuµm]?s|min|h)(?=[\s)&|]|$)/iy;
const OR = /\s*(?:\|\||or(?=[\s(]|$))/iy;
const AND = /\s*(?:&&|and(?=[\s(]|$))/iy;
const NOT = /\s*(?:!|-(?=[^\s\d])|not(?=[\s(]))/iy;
const END = /\s*(?:\)|$)/y;
const SPELLINGS: Partial<Record<string, Relation>> = {
  "=": "==",
  "!=": "==",
  "=~": "~",
  "!~": "~",
};

class Parser {
  at = 0;

  constructor(
    private readonly source: string,
    private readonly isField: (name: string) => boolean,
  ) {}

  private peek(pattern: RegExp) {
    pattern.lastIndex = this.at;
    return pattern.exec(this.source)?.[0];
  }

  private take(pattern: RegExp) {
    const text = this.peek(pattern);
    this.at += text?.length ?? 0;
    return text;
  }

  /** A backslash escapes only the quote and itself, so that paths can be typed as they are. */
  private inQuotes(): Token | undefined {
    const offset = this.at;
    if (!this.peek(/["']/y)) return undefined;
    const text = this.take(/"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'/sy);
    if (!text) throw new Mistake("This quote is never closed.", offset);
    return {
      text: text.slice(1, -1).replace(new RegExp(`\\\\([\\\\${text[0]}])`, "g"), "$1"),
      offset,
    };
  }

  /** It may be a type or a signature, with brackets of any kind. */
  private bare(): Token {
    const offset = this.at;
    for (let open = 0; this.peek(/\s|&&|\|\||$/y) === undefined; this.at++) {
      if (this.source[this.at] === "(") open++;
      if (this.source[this.at] === ")" && --open < 0) break;
    }
    return { text: this.source.slice(offset, this.at), offset };
  }

  private comparison(name: Token, operator: string): Comparison {
    let relation = SPELLINGS[operator] ?? (operator as Relation);
    this.take(/\s*/y);
    const offset = this.at;
    if (this.peek(/[=!<>~&|)]|$/y) !== undefined)
      throw new Mistake(`A value must follow ${operator}.`, offset);

    const literal = this.inQuotes();
    const amount = literal ? undefined : this.take(AMOUNT);
    const value = literal ?? (amount ? { text: amount, offset } : this.bare());
    if (!literal && relation === "==" && /[*?]/.test(value.text)) relation = "~";
    return { kind: "comparison", name, relation, value, isNegated: operator.startsWith("!") };
  }

  private wordOrComparison(): Term {
    const offset = this.at;
    const literal = this.inQuotes();
    const name = literal ?? { text: this.take(NAME) ?? "", offset };
    const isGeneric = this.peek(/[<>](?![=\d]| +\d)/y) && !this.isField(name.text);
    const operator = name.text && !isGeneric ? this.take(OPERATOR) : undefined;

    if (operator) return this.comparison(name, operator.trim());
    if (literal) return { kind: "word", word: literal };
    this.at = offset;
    if (this.peek(/\|(?!\|)/y)) throw new Mistake("Write || between alternatives.", offset);
    if (this.peek(/[=~&|>)]|<[\s=\d]|$/y) !== undefined)
      throw new Mistake("A word or a field's name is missing.", offset);
    return { kind: "word", word: this.bare() };
  }

  private operand(depth: number): Term {
    if (depth > MAX_DEPTH) throw new Mistake("The filter is nested too deeply.", this.at);
    if (this.take(NOT)) return { kind: "not", operand: this.operand(depth + 1) };
    this.take(/\s*/y);
    if (!this.take(/\(/y)) return this.wordOrComparison();

    const term = this.alternatives(depth + 1);
    if (!this.take(/\s*\)/y)) throw new Mistake("A ) is missing.", this.at);
    return term;
  }

  alternatives(depth: number): Term {
    const alternatives: Term[] = [];
    do {
      const operands: Term[] = [];
      do operands.push(this.operand(depth));
      while (this.take(AND) ?? (this.peek(OR) ?? this.peek(END)) === undefined);
      alternatives.push({ kind: "all", operands });
    } while (this.take(OR));
    return { kind: "any", operands: alternatives };
  }
}

/** Only `isField` tells Size<Limit from List<String>. It throws a `Mistake`. */
export function parse(source: string, isField: (name: string) => boolean) {
  const parser = new Parser(source, isField);
  const term = parser.alternatives(0);
  const rest = source.indexOf(")", parser.at);
  if (rest >= 0) throw new Mistake("This ) closes nothing.", rest);
  return term;
}
