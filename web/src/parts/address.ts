/**
 * The whole view is in the address, as in #types?type=Shop.Session&type.filter=shop. Nothing else
 * holds it, so Reload, Back, and an edited or copied address all come to the same.
 */
import { useLayoutEffect, useState } from "preact/hooks";

/** Parameters to set, or with an empty value to remove. The screen is the parameter `screen`. */
export type Changes = Record<string, string | undefined>;

/** A run of "gradual" changes to the same parameters, such as typing, is one step for Back. */
export type Pace = "step" | "gradual";

/** Browsers refuse a page that rewrites its address more than ten times a second. */
const REWRITE_INTERVAL = 120;

function parse(hash: string) {
  const [, screen, query] = /^#?([^?]*)\??(.*)$/s.exec(hash) ?? [];
  return new Map([...new URLSearchParams(query), ["screen", screen]]);
}

/** Names stay readable, and the address stays whole when it is pasted into a message. */
const encode = (text: string) =>
  new URLSearchParams({ "": text }).toString().slice(1).replace(/%2F/g, "/").replace(/\*/g, "%2A");

let current = parse(location.hash);
let run: string | undefined;
let rewrite: number | undefined;
const listeners = new Set<() => void>();

/** The present address with some changes. */
export function addressWith(changes: Changes) {
  const { screen = "", ...rest } = { ...Object.fromEntries(current), ...changes };
  const query = Object.entries(rest)
    .flatMap(([name, value]) => (value ? [`${encode(name)}=${encode(value)}`] : []))
    .join("&");
  return `#${screen}${query && "?"}${query}`;
}

function show(address: string) {
  current = parse(address);
  for (const listener of listeners) listener();
}

function finishRewrite() {
  if (rewrite) history.replaceState(null, "", addressWith({}));
  clearTimeout(rewrite);
  rewrite = undefined;
}

export function go(changes: Changes, pace: Pace = "step") {
  const address = addressWith(changes);
  const names = pace === "gradual" ? Object.keys(changes).join() : undefined;

  if (address === addressWith({})) return;
  if (names === undefined || names !== run) {
    finishRewrite();
    history.pushState(null, "", address);
  } else {
    rewrite ??= window.setTimeout(finishRewrite, REWRITE_INTERVAL);
  }
  run = names;
  show(address);
}

addEventListener("popstate", () => {
  clearTimeout(rewrite);
  run = rewrite = undefined;
  show(location.hash);
});

/** It is empty if the address does not have it. */
export const param = (name: string) => current.get(name) ?? "";

/** Renders again whenever `read`, which looks at the address, gives something else. */
export function useAddress(read: () => string) {
  const [, setVersion] = useState(0);
  const value = read();
  useLayoutEffect(() => {
    const listener = () => {
      if (read() !== value) setVersion((version) => version + 1);
    };
    listener();
    listeners.add(listener);
    return () => void listeners.delete(listener);
  });
  return value;
}

/** Like `useState`. All screens share one set of names, and anyone may have typed the value. */
export function useParam(name: string) {
  const set = (value: string | undefined, pace?: Pace) => go({ [name]: value }, pace);
  return [useAddress(() => param(name)), set] as const;
}

export function useFlag(name: string, usual = false) {
  const [text, setText] = useParam(name);
  const set = (value: boolean) => setText(value === usual ? undefined : value ? "yes" : "no");
  return [text === (usual ? "no" : "yes") ? !usual : usual, set] as const;
}
