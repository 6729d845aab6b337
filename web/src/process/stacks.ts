/** The tables of `clrlens stacks`, and the ways between their rows. */
import { rowsOf } from "../data/tables";
import type { Frame } from "../data/tree";
import type { Finding } from "../findings/finding";
import type { Changes } from "../parts/address";
import { toRow } from "../parts/listing";

interface Waiting {
  count: number;
  place: string | null;
  waits_for: string | null;
  stack: Frame[];
}

/** Threads that have one stack and wait for one thing. */
export interface Group extends Waiting {
  state: string;
  threads: string;
  /** "1234 (name)" */
  members: string[];
  waits_for_tid: number | null;
}

export type Chain = Waiting;

export interface OpenRequest {
  age_ms: number | null;
  endpoint: string;
  path: string | null;
  tid: number | null;
  place: string | null;
  waits_for: string | null;
}

export const idOf = (group: Group) => String(parseInt(group.members[0]));

export type Stacks = ReturnType<typeof readStacks>;

export function readStacks() {
  const groups = rowsOf<Group>("threads_stacks");
  const chains = rowsOf<Chain>("threads_awaits");
  const byTid = new Map(
    groups.flatMap((group) => group.members.map((member) => [parseInt(member), group])),
  );

  return {
    groups,
    chains,
    requests: rowsOf<OpenRequest>("threads_requests"),
    groupOf: (tid: number | null) => byTid.get(tid ?? NaN),
    toChain: (chain: Chain): Changes => ({
      screen: "threads",
      "threads.show": "async",
      ...toRow("chain", String(chains.indexOf(chain) + 1)),
    }),
  };
}

export const toGroup = (group: Group): Changes => ({
  screen: "threads",
  "threads.show": undefined,
  ...toRow("threads", idOf(group)),
});

/** A finding leads to the stack that its culprit answers for, or else to one that it is in. */
export function threadFindings(): Finding[] {
  const { groups, chains, toChain } = readStacks();

  return rowsOf<Finding & { culprit: string | null }>("threads_findings").map((finding) => {
    const { culprit, kind } = finding;
    const find = <Row extends Waiting>(rows: Row[]) =>
      rows.find(({ place }) => place === culprit || place?.startsWith(`${culprit} in `)) ??
      rows.find(({ stack }) => stack.some(({ name }) => name === culprit));
    const chain = kind === "stuck-await" ? find(chains) : undefined;
    const group = (kind === "crash" ? undefined : find(groups)) ?? groups.at(0);
    const link = chain
      ? { text: "Async methods", to: toChain(chain) }
      : { text: "Threads", to: group ? toGroup(group) : { screen: "threads" } };
    return { ...finding, links: [link] };
  });
}
